//! The manual as a whole.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = ["..", "../docs"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = paths
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

#[test]
fn every_page_with_rust_in_it_is_compiled() {
    let compiled = [include_str!("../src/lib.rs"), include_str!("../build.rs")].concat();
    for (path, text) in pages().filter(|(_, text)| text.contains("```rust")) {
        assert!(compiled.contains(path.file_name().unwrap().to_str().unwrap()), "{path:?}");
        assert!(!text.contains("```rust,"), "{path:?}");
    }
}

#[test]
fn every_link_leads_to_its_page_and_heading() {
    for (path, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(Path::exists(&target), "{path:?}: {link}");
            let has_heading = |page: String| {
                page.to_lowercase()
                    .replace(' ', "-")
                    .lines()
                    .any(|line| line.ends_with(&format!("#-{anchor}")))
            };
            assert!(
                anchor.is_empty() || has_heading(fs::read_to_string(target).unwrap()),
                "{path:?}: {link}"
            );
        }
    }
}

/// It stops when its input closes, also after a failure here.
struct Terminal(Child, mpsc::Receiver<String>);

impl Terminal {
    fn new(arguments: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tutorial"));
        let mut child = command
            .args(arguments.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, lines)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self(child, lines)
    }

    fn line_with(&self, text: &str) -> String {
        std::iter::repeat_with(|| self.1.recv_timeout(Duration::from_secs(30)).unwrap())
            .find(|line| line.contains(text))
            .unwrap()
    }
}

#[test]
fn two_players_run_the_tutorials_race() {
    let server = Terminal::new("serve 127.0.0.1:0");
    let join = server.line_with("join").replace("cargo run -- ", "");
    let [ann, bob] = ["Ann", "Bob"].map(|name| Terminal::new(&join.replace("NAME", name)));
    ann.0.stdin.as_ref().unwrap().write_all(b"leap\n\n").unwrap();
    bob.line_with("Ann ======>");
    ann.line_with("Bob >");
    for mut terminal in [ann, bob, server] {
        assert!(terminal.0.wait().unwrap().success());
    }
}

#[test]
fn the_first_bevy_program_has_at_most_sixty_lines() {
    let (_, rest) = include_str!("../../docs/bevy.md").split_once("```rust").unwrap();
    let (program, _) = rest.split_once("```").unwrap();
    assert!(program.contains("fn main()") && program.trim().lines().count() <= 60);
}
