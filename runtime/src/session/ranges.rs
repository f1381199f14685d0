//! Checks of numbers in a file of settings.

use serde::de::{Deserialize, Deserializer, Error};

/// Reads a whole number from `MIN` to `MAX`.
pub(crate) fn within<'de, const MIN: u64, const MAX: u64, T: TryFrom<u64>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let number = u64::deserialize(deserializer)?;
    let fitting = T::try_from(number).ok().filter(|_| (MIN..=MAX).contains(&number));
    fitting.ok_or_else(|| Error::custom(format_args!("{number} is not from {MIN} to {MAX}")))
}
