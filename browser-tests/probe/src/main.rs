//! A page that does with the browser's driver whatever a test says.

#[cfg(target_family = "wasm")]
mod page;

fn main() {
    #[cfg(target_family = "wasm")]
    page::run();
}
