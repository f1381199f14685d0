//! Joins the Rust blocks of the tutorial into the program that its reader ends up with.

use std::{env, fs, path::Path};

const PAGE: &str = "../docs/tutorial.md";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={PAGE}");
    let page = fs::read_to_string(PAGE)?;
    let program: String =
        page.split("```").filter_map(|block| block.strip_prefix("rust")).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("tutorial.rs"), program)?)
}
