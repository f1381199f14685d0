//! The survival game, in a window or on a server.

fn main() -> std::process::ExitCode {
    arcade::run::<survival::Survival>()
}
