//! The shooter, in a window or a web page.

fn main() -> std::process::ExitCode {
    arcade::run::<shooter::Shooter>()
}
