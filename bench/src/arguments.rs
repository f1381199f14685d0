//! Checks of command-line numbers.

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| *number > 0.0 && number.is_finite())
        .ok_or("expected a number above zero")
}

pub fn chance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..1.0).contains(number))
        .ok_or("expected a fraction from 0 to below 1, such as 0.05")
}

pub fn seconds(text: &str) -> Result<std::time::Duration, &'static str> {
    std::time::Duration::try_from_secs_f64(positive(text)?).map_err(|_| "that is too long")
}
