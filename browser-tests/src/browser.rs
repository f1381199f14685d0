//! A headless browser that can reach only this machine.

use std::fs;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::until;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Chromium,
    Firefox,
}

const CHROMIUM_FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    // This is only about web pages. WebTransport still works.
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
    "--window-size=1000,800",
];

/// Runs until it is dropped.
pub struct Browser {
    process: Child,
    profile: TempDir,
}

/// Chromium will not start as root with its sandbox.
fn is_root(profile: &TempDir) -> bool {
    #[cfg(unix)]
    return profile
        .path()
        .metadata()
        .is_ok_and(|own| std::os::unix::fs::MetadataExt::uid(&own) == 0);
    #[cfg(not(unix))]
    return false;
}

impl Browser {
    /// The variables `CHROMIUM` and `FIREFOX` name the programs, if they are not Debian's.
    pub fn open(kind: Kind, url: &str) -> Result<Self> {
        let profile = tempfile::tempdir()?;
        let program = |variable, usual: &str| std::env::var_os(variable).unwrap_or(usual.into());
        let mut command;
        match kind {
            Kind::Chromium => {
                command = Command::new(program("CHROMIUM", "chromium"));
                command
                    .args(CHROMIUM_FLAGS)
                    .arg(format!("--user-data-dir={}", profile.path().display()));
                if is_root(&profile) {
                    command.arg("--no-sandbox");
                }
            }
            Kind::Firefox => {
                fs::write(
                    profile.path().join("user.js"),
                    "user_pref('network.dns.disabled', true);",
                )?;
                command = Command::new(program("FIREFOX", "firefox-esr"));
                command.args(["--headless", "--no-remote", "--profile"]).arg(profile.path());
            }
        }
        let process = command.arg(url).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = process.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        Ok(Self { process, profile })
    }

    /// Where Chromium takes commands.
    pub fn devtools_url(&self) -> Result<String> {
        until("Chromium to start", || {
            let text = fs::read_to_string(self.profile.path().join("DevToolsActivePort"))
                .unwrap_or_default();
            Ok(text.split_once('\n').map(|(port, path)| format!("ws://127.0.0.1:{port}{path}")))
        })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
