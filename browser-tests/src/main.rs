//! Tests the browser's driver, the Bevy plugin and the shooter's page in a real browser.
//! `.ci/browser` builds what it needs and runs it. All servers are its own, on loopback.

mod browser;
mod devtools;
mod driver;
mod page;
mod plugin;
mod remote;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use browser::Kind;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Tests the browser's driver, the Bevy plugin and the shooter's page in a real browser.
#[derive(Parser)]
struct Arguments {
    /// Runs only the tests whose names have this in them.
    #[arg(default_value = "")]
    filter: String,
    /// Firefox skips the shooter's tests, because it has no WebGL without a display.
    #[arg(long, value_enum, default_value = "chromium")]
    browser: Kind,
    /// How long the hidden tab stays hidden.
    #[arg(long, value_name = "N", default_value_t = 8)]
    hidden_seconds: u64,
}

type Test = (&'static str, fn(&Arguments) -> Result<()>);

/// Where `build-web` puts its files, and the tests their screenshots.
fn web_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/web")
}

/// Calls `attempt` until it has a result.
fn until<T>(what: &str, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt().with_context(|| format!("while waiting for {what}"))? {
            return Ok(result);
        }
        ensure!(start.elapsed() < TIMEOUT, "waited {TIMEOUT:?} for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let of_the_page = if arguments.browser == Kind::Chromium { page::TESTS } else { &[] };
    let tests = driver::TESTS.iter().chain(plugin::TESTS).chain(of_the_page);
    let tests: Vec<_> = tests.filter(|(name, _)| name.contains(&arguments.filter)).collect();
    ensure!(!tests.is_empty(), "no test has {:?} in its name", arguments.filter);
    let mut failures = 0;
    for (name, test) in &tests {
        let start = Instant::now();
        match test(&arguments) {
            Ok(()) => println!("ok      {name} ({:.0?})", start.elapsed()),
            Err(error) => {
                println!("FAILED  {name}: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of {} tests failed", tests.len());
    Ok(())
}
