//! Files of settings, as people save and misspell them.

use std::time::Duration;

use example_settings::Settings;
use netrole::ServerConfig;

fn load(text: &str) -> Result<Settings, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Settings::load(ServerConfig::default().tick_rate(60), Some(file.path()))
        .map_err(|error| format!("{error:#}"))
}

#[test]
fn a_file_changes_only_what_it_names() {
    let sample = include_str!("../sample.toml");
    let expected = ServerConfig::default()
        .tick_rate(60)
        .max_clients(16)
        .bandwidth(100_000)
        .resume_grace(Duration::from_secs(90));
    for text in [sample.to_owned(), format!("\u{feff}{}", sample.replace('\n', "\r\n"))] {
        assert_eq!(load(&text).unwrap().server, expected);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (line, named) in [
        ("max_client = 3", "unknown field `max_client`"),
        ("tick_rate = 0", "0 is not from 1 to 1000"),
        ("timeout = 10", "expected a duration"),
        ("[sever]", "unknown field `sever`"),
        ("\u{1b}[2J = 1", "key"),
    ] {
        let error = load(&format!("[server]\n{line}")).unwrap_err();
        assert!(
            error.contains(named) && error.contains("line 2") && !error.contains('\u{1b}'),
            "{error}"
        );
    }
}
