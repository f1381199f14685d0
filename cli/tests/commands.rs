//! The command, as it is run from a shell.

use std::fs::{self, File};
use std::process::Command;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use serde_json::{Value, json};
use tempfile::TempDir;

const GAME: &str = "<script>alert(1)</script>\u{1b}[2J";
const SHOUT: &str = "\u{1b}[31m\u{9b}2J\u{7f}é";

#[derive(Actor, Default)]
struct Boat {
    #[replicate(quantize(step = 0.5))]
    position: [f32; 2],
    #[replicate]
    sway: f32,
    #[replicate(if = "net.owner")]
    cargo: u8,
}

#[methods]
impl Boat {
    #[rpc(multicast, reliable)]
    fn shout(&mut self, _cx: &mut Cx<Self>, _text: String) {}
}

fn schema() -> Schema {
    Schema::new(GAME).with::<Boat>()
}

/// A folder with the file `game`.
fn recorded() -> TempDir {
    let folder = TempDir::new().unwrap();
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), 1);
    let client = sim.dial(Link::new(), ClientConfig::default());
    sim.client_mut(client).record(File::create(folder.path().join("game")).unwrap()).unwrap();
    sim.run(10);
    let boat = sim.server_mut().spawn(Boat { cargo: 9, ..Boat::default() });
    for tick in 1..=90_u8 {
        let moved = sim.server_mut().get_mut(boat).unwrap();
        (moved.position[0], moved.sway) = (tick.into(), f32::from(tick).sin());
        sim.run(1);
    }
    sim.server_mut().with(boat, |boat, cx| boat.shout(cx, SHOUT.to_owned())).unwrap();
    sim.settle().unwrap();
    folder
}

/// The status, the output and the errors.
fn netrole(folder: &TempDir, arguments: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_netrole"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(out.chars().chain(errors.chars()).all(|c| c == '\n' || !c.is_control()), "{out:?}");
    (output.status.code().unwrap(), out, errors)
}

#[test]
fn a_profile_names_the_hog_and_what_never_came() {
    let (status, out, _) = netrole(&recorded(), "profile game");
    assert_eq!(status, 0);
    assert!(out.lines().nth(4).unwrap().ends_with("Boat.sway"), "{out}");
    let advice: Vec<_> = out.lines().filter(|line| line.starts_with("Advice")).collect();
    assert!(
        advice.len() == 1 && advice[0].contains("Boat.sway") && advice[0].contains("unquantised"),
        "{out}"
    );
    assert!(out.contains("Boat.cargo (has a condition)"), "{out}");
}

#[test]
fn a_page_keeps_names_as_text_and_replaces_only_another_page() {
    let folder = recorded();
    for _ in 0..2 {
        assert_eq!(netrole(&folder, "profile game --html").0, 0);
    }
    let page = fs::read_to_string(folder.path().join("game.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && page.contains("<svg"));

    let (status, _, errors) = netrole(&folder, "profile game --html game");
    assert!(status == 2 && errors.contains("not an earlier profile"), "{errors}");
    assert_eq!(netrole(&folder, "profile game").0, 0);
}

#[test]
fn a_dump_has_every_value_as_json() {
    let (_, out, _) = netrole(&recorded(), "dump game");
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 91);
    assert_eq!((&lines[0]["event"], &lines[0]["type"]), (&json!("spawn"), &json!("Boat")));
    assert_eq!(lines[89]["fields"]["position"], json!([90.0, 0.0]));
    assert_eq!((&lines[90]["rpc"], &lines[90]["arguments"]), (&json!("shout"), &json!([SHOUT])));
}

mod entities {
    use bevy::prelude::*;
    use netrole_bevy::prelude::*;
    use netrole_bevy::sim::Sim;

    use super::{File, TempDir, Value, json, netrole};

    #[derive(Component, Replicate, Default)]
    struct Hull {
        #[replicate]
        sway: f32,
        #[replicate]
        leaks: u8,
    }

    #[derive(Component, Replicate, Default)]
    struct Moored;

    fn recorded() -> TempDir {
        let folder = TempDir::new().unwrap();
        let game = |app: &mut App| {
            app.add_plugins(NetrolePlugin::new("boats")).replicate::<Hull>().replicate::<Moored>();
        };
        let mut sim = Sim::new(game, ServerConfig::default(), 1);
        sim.run(1);
        let file = File::create(folder.path().join("game")).unwrap();
        sim.server_mut().resource_mut::<NetServer>().record(file).unwrap();
        sim.run(10);
        let boat = sim.server_mut().spawn((Replicated, Hull::default())).id();
        for tick in 1..=100_u8 {
            let mut boat = sim.server_mut().entity_mut(boat);
            boat.get_mut::<Hull>().unwrap().sway = f32::from(tick).sin();
            match tick {
                20 | 60 => _ = boat.insert(Moored),
                40 => _ = boat.remove::<Moored>(),
                _ => {}
            }
            sim.run(1);
        }
        sim.server_mut().despawn(boat);
        sim.run(10);
        folder
    }

    #[test]
    fn a_profile_knows_the_fields_of_components() {
        let (_, out, _) = netrole(&recorded(), "profile game");
        let is_advice = |line: &str| line.contains("Hull.sway") && line.contains("unquantised");
        assert!(out.lines().any(is_advice), "{out}");
        assert!(out.lines().any(|line| line.ends_with("always the default: Hull.leaks")), "{out}");
    }

    #[test]
    fn a_dump_names_components_and_closes_an_entity_once() {
        let (_, out, _) = netrole(&recorded(), "dump game");
        let lines = out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let story = lines
            .skip_while(|line| line["fields"]["components"] != json!(["Hull"]))
            .map(|line| json!([line["event"], line["fields"]["components"]]))
            .filter(|step| *step != json!(["update", null]));
        let expected = json!([
            ["spawn", ["Hull"]],
            ["spawn", ["Hull", "Moored"]],
            ["update", ["Hull"]],
            ["update", ["Hull", "Moored"]],
            ["close", null]
        ]);
        assert_eq!(Value::from_iter(story), expected);
    }
}

/// A folder with the replays that release 0.1.0 recorded, as `client` and `server`.
fn kept() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["client", "server"] {
        let root = env!("CARGO_MANIFEST_DIR");
        let file = format!("{root}/../runtime/tests/kept/harbour-{name}-1.replay");
        fs::copy(file, folder.path().join(name)).unwrap();
    }
    folder
}

#[test]
fn the_first_releases_replays_are_dumped() {
    for (file, events) in [("client", 153), ("server", 158)] {
        let (status, out, errors) = netrole(&kept(), &format!("dump {file}"));
        assert_eq!((status, errors.as_str()), (0, ""));
        let lines: Vec<Value> =
            out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(lines.len(), events);

        let last = |type_name: &str, field: &str| {
            let of_type = lines.iter().filter(|line| line["type"] == type_name);
            of_type.filter_map(|line| line["fields"].get(field)).next_back().unwrap()
        };
        assert_eq!(last("Exact", "text"), "día 12 at sea");
        assert_eq!(last("Exact", "forecast")["weather"], json!({ "Storm": { "force": 12 } }));
        assert_eq!(last("Quantised", "depths"), &json!([1.75, -7.0]));
        assert_eq!(last("Chart", "edition"), 4);
        assert_eq!(last("Gate", "opening"), 51);
        let hail = lines.iter().find(|line| line["rpc"] == "hail").unwrap();
        assert_eq!(hail["arguments"], json!(["#1", 1.5, ["ahoy", -3]]));
    }
}

#[test]
fn the_first_releases_replays_are_profiled() {
    for (file, traffic, unsent) in [
        ("client", "14592 bytes in 174 packets", false),
        ("server", "12086 bytes in 123 packets", true),
    ] {
        let (status, out, errors) = netrole(&kept(), &format!("profile {file} --html"));
        assert_eq!(status, 0, "{errors}");
        assert!(out.starts_with(&format!("harbour: {traffic}")), "{out}");
        assert!(out.contains("Chart.depths") && out.contains("Sailor::recite"), "{out}");
        assert_eq!(out.contains("Sailor.shells (has a condition)"), unsent, "{out}");
    }
}

#[test]
fn a_cut_file_is_read_up_to_the_cut_and_other_files_are_refused() {
    let folder = recorded();
    let mut bytes = fs::read(folder.path().join("game")).unwrap();
    fs::write(folder.path().join("cut"), &bytes[..bytes.len() - 1]).unwrap();
    let (status, out, errors) = netrole(&folder, "dump cut");
    assert!(status == 0 && out.lines().count() >= 89 && errors.contains("cut short"), "{errors}");

    bytes[1000] ^= 1;
    fs::write(folder.path().join("damaged"), bytes).unwrap();
    fs::write(folder.path().join("text"), "hello").unwrap();
    for (file, says) in
        [("damaged", "damaged from byte"), ("text", "not a netrole replay"), ("none", "\"none\"")]
    {
        let (status, out, errors) = netrole(&folder, &format!("profile {file}"));
        assert!(status == 2 && out.is_empty() && errors.contains(says), "{errors}");
    }
}

#[cfg(unix)]
#[test]
fn a_replay_or_a_schema_can_come_through_a_pipe() {
    let folder = recorded();
    fs::write(folder.path().join("schema"), schema().export().to_string()).unwrap();
    for line in
        ["cat game | \"$0\" dump /dev/stdin", "cat schema | \"$0\" schema diff game /dev/stdin"]
    {
        let mut shell = Command::new("sh");
        shell.current_dir(&folder).args(["-c", line, env!("CARGO_BIN_EXE_netrole")]);
        let output = shell.output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
    }
}

#[test]
fn a_schema_diff_names_each_difference_and_fails() {
    mod later {
        #[derive(netrole::Actor, Default)]
        pub struct Boat {
            #[replicate(quantize(step = 0.25))]
            position: [f32; 2],
            #[replicate]
            sway: f32,
            #[replicate]
            flag: bool,
        }
    }
    let folder = recorded();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let text = schema().export().to_string();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    write("old", text.as_bytes());
    write("crlf", windows.as_bytes());
    write("utf16", &windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write("new", Schema::new(GAME).with::<later::Boat>().export().to_string().as_bytes());
    write("empty", b"");

    for same in ["old", "crlf", "utf16", "game"] {
        assert_eq!(netrole(&folder, &format!("schema diff old {same}")).0, 0, "{same}");
    }
    let (status, out, _) = netrole(&folder, "schema diff old new");
    assert_eq!((status, out.lines().count()), (1, 5), "{out}");
    for says in [
        "step 0.25",
        "`Boat.cargo` was removed",
        "`Boat::shout` was removed",
        "`Boat.flag` was added",
    ] {
        assert!(out.contains(says), "{out}");
    }
    assert_eq!(netrole(&folder, "schema diff empty empty").0, 2);

    let long = |middle: &str| format!("netrole schema 1\nA.b = {0}{middle}{0}", "é".repeat(500));
    write("old", long("Clubs").as_bytes());
    write("new", long("Hearts").as_bytes());
    let (_, out, _) = netrole(&folder, "schema diff old new");
    assert!(
        out.contains("éClubsé") && out.contains("éHeartsé") && out.chars().count() < 300,
        "{out}"
    );
}

#[test]
fn a_schema_diff_judges_a_patch_for_peers_and_for_saves() {
    mod first {
        #[derive(netrole::Actor, Default)]
        pub struct Boat {
            #[persist]
            pub fuel: u16,
        }
    }
    mod safe {
        #[derive(netrole::Actor, Default)]
        pub struct Boat {
            #[replicate(since = 2)]
            pub flag: bool,
            #[persist(was = "fuel")]
            pub diesel: u32,
        }
    }
    mod lossy {
        #[derive(netrole::Actor, Default)]
        pub struct Boat;
    }
    let folder = tempfile::tempdir().unwrap();
    let verdict = |new: Schema| {
        for (name, schema) in [("old", Schema::new(GAME).with::<first::Boat>()), ("new", new)] {
            fs::write(folder.path().join(name), schema.export().to_string()).unwrap();
        }
        let (status, out, _) = netrole(&folder, "schema diff old new");
        format!("{status} {out}")
    };
    let patched = Schema::new(GAME).version(2).with::<safe::Boat>();
    assert_eq!(
        verdict(patched.clone().accept_since(1)),
        "0 a client of version 1 can join a server of version 2, and old saves are safe\n"
    );
    assert_eq!(
        verdict(patched),
        "1 version 1 is not among those that are accepted, 2 to 2; see `accept_since`\n\
        a client of version 1 cannot join a server of version 2, and old saves are safe\n"
    );
    assert_eq!(
        verdict(Schema::new(GAME).with::<lossy::Boat>()),
        "1 `Boat.fuel` is dropped from old saves; if it was renamed, add `was`\n\
        these builds can talk to each other, and old saves are not safe\n"
    );
}

#[test]
fn a_save_is_dumped_without_its_game() {
    let (folder, kept) =
        (tempfile::tempdir().unwrap(), include_bytes!("../../runtime/tests/kept/island-1.save"));
    fs::write(folder.path().join("save"), kept).unwrap();
    fs::write(folder.path().join("cut"), &kept[..100]).unwrap();
    let (status, out, _) = netrole(&folder, "dump save");
    let items: Vec<serde_json::Value> =
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((status, items.len(), &items[0]["level"]), (0, 9, &"beach".into()), "{out}");
    let ann = items.iter().find(|item| item["fields"]["name"] == "Änn\n").unwrap();
    assert_eq!((&ann["fields"]["stamina"], &ann["ties"][0]["Base"]), (&1.7.into(), &"#1".into()));
    assert_eq!(items[8]["actors"][0], ann["actor"]);
    let (status, out, errors) = netrole(&folder, "dump cut");
    assert!(status == 2 && out.is_empty() && errors.contains("the save was cut short"), "{errors}");
}
