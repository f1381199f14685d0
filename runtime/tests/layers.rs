//! Imports run one way: a module may name only its own layer and those before it in `LAYERS`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// Every top-level module of the crate, from the layer that needs nothing to the one that may use all.
const LAYERS: &[&[&str]] = &[
    &["bounded", "glams", "sync", "tables"],
    &["wire"],
    &["transport", "channel", "memory", "files"],
    &["schema"],
    &["state", "insight"],
    &["interest"],
    &["replication"],
    &["prediction", "smoothing", "rigid_body"],
    &["world"],
    &["session", "recording", "save"],
    &["server", "client"],
    &["replay", "sim"],
    &["ecs"],
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources_in(&path) } else { vec![path] }).collect()
}

/// The tokens of a source, with those in brackets. Comments are left out, and documentation and
/// other strings are single tokens, so a link in rustdoc is no import.
fn tokens(source: &str) -> Vec<String> {
    fn flatten(stream: TokenStream, tokens: &mut Vec<String>) {
        for tree in stream {
            match tree {
                TokenTree::Group(group) => {
                    tokens.push("{".to_owned());
                    flatten(group.stream(), tokens);
                    tokens.push("}".to_owned());
                }
                other => tokens.push(other.to_string()),
            }
        }
    }
    let mut tokens = Vec::new();
    flatten(source.parse().unwrap(), &mut tokens);
    tokens
}

/// The first names of the path or the list of paths at the start of `tokens`: `a` and `c` for
/// `{a::b, c::{d, e}}`.
fn heads(tokens: &[String]) -> Vec<&str> {
    if tokens[0] != "{" {
        return vec![&tokens[0]];
    }
    let (mut heads, mut depth) = (Vec::new(), 0);
    for pair in tokens.windows(2) {
        depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
        match (depth, pair[0].as_str()) {
            (0, _) => break,
            (1, "{" | ",") if pair[1] != "}" => heads.push(pair[1].as_str()),
            _ => {}
        }
    }
    heads
}

/// What follows `prefix::` at the start of `tokens`.
fn after<'a>(prefix: &str, tokens: &'a [String]) -> Option<&'a [String]> {
    tokens
        .split_at_checked(3)
        .filter(|(start, _)| *start == [prefix, ":", ":"])
        .map(|(_, rest)| rest)
}

/// The items of the crate's root that a file names. `depth` is that of its module: 1 for `wire`.
fn root_items(source: &str, mut depth: usize) -> Vec<String> {
    let (tokens, mut items) = (tokens(source), Vec::new());
    // For each open bracket, whether it is the body of an inline module.
    let mut brackets = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token == "{" {
            let is_module = index >= 2 && tokens[index - 2] == "mod";
            brackets.push(is_module);
            depth += usize::from(is_module);
        } else if token == "}" {
            depth -= usize::from(brackets.pop().unwrap());
        }
        let rest = &tokens[index..];
        let by_super = (0..depth).try_fold(rest, |rest, _| after("super", rest));
        if let Some(path) = after("crate", rest).or(after("netrole", rest)).or(by_super) {
            items.extend(heads(path).into_iter().map(str::to_owned));
        }
    }
    items
}

/// The module of each item that the crate's root exports again, such as `server` for `Server`.
fn reexports() -> BTreeMap<String, String> {
    let tokens = tokens(&fs::read_to_string(source_root().join("lib.rs")).unwrap());
    let mut modules = BTreeMap::new();
    for index in (0..tokens.len()).filter(|index| tokens[*index] == "use") {
        let module = &tokens[index + 1];
        let statement = tokens[index + 2..].iter().take_while(|token| *token != ";");
        if layer_of(module).is_some() {
            let items = statement.filter(|token| token.starts_with(char::is_uppercase));
            modules.extend(items.map(|item| (item.clone(), module.clone())));
        }
    }
    modules
}

/// What a file at `path` under `src` names of the layers after its own.
fn violations(path: &Path, source: &str) -> Vec<String> {
    let module = path.iter().next().and_then(|first| Path::new(first).file_stem()?.to_str());
    let own = module.and_then(layer_of).unwrap_or_else(|| panic!("add {path:?} to `LAYERS`"));
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let reexports = reexports();
    let mut items = root_items(source, depth);
    items.retain(|item| item == "*" || layer_of(reexports.get(item).unwrap_or(item)) > Some(own));
    items
}

#[test]
fn no_module_names_a_later_layer() {
    let (root, mut found) = (source_root(), Vec::new());
    for file in sources_in(&root) {
        let path = file.strip_prefix(&root).unwrap();
        if path != Path::new("lib.rs") {
            for item in violations(path, &fs::read_to_string(&file).unwrap()) {
                found.push(format!("{} names `{item}`", path.display()));
            }
        }
    }
    assert!(found.is_empty(), "imports must run one way:\n{}", found.join("\n"));
}

#[test]
fn every_way_to_name_a_later_layer_is_found() {
    let cases: [(&str, &[&str]); 9] = [
        ("use crate::world::World;", &["world"]),
        ("use crate::{wire::{BitReader, server}, client::Client, sim};", &["client", "sim"]),
        ("fn f(server: &crate::Server, id: crate::AnyId) {}", &["Server"]),
        ("macro_rules! m { () => { $crate::world::catch(f) }; }", &["world"]),
        ("use netrole::Cx;", &["Cx"]),
        ("use crate::*;", &["*"]),
        ("use super::super::world; use super::client;", &["world"]),
        ("mod tests { use super::super::client; use super::super::super::sim; }", &["sim"]),
        ("/// See [`crate::Server`].\nfn f() {} // crate::world", &[]),
    ];
    for (source, expected) in cases {
        assert_eq!(violations(Path::new("replication/host.rs"), source), expected, "{source}");
    }
}
