//! The chat in the simulator, on a bad link.

use std::time::Duration;

use netrole::Options;
use netrole::prelude::*;
use netrole::sim::{Link, Sim, SimError};

use crate::{guest, serve, terminal};

fn try_join(sim: &mut Sim, options: &str) -> Result<ClientId, SimError> {
    let link =
        Link::new().rtt(Duration::from_millis(150)).jitter(Duration::from_millis(60)).loss(0.2);
    let client =
        sim.connect_with(link, ClientConfig::default().options(Options::split(options).1))?;
    sim.settle().map(|()| client)
}

fn chat<const N: usize>(names: [&str; N]) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::new(serve::server(ServerConfig::default(), None), 3);
    let clients = names.map(|name| try_join(&mut sim, &format!("?name={name}")).unwrap());
    clients.iter().for_each(|client| drop(heard(&mut sim, *client)));
    (sim, clients)
}

fn enter(sim: &mut Sim, client: ClientId, input: &str) -> Option<String> {
    let me = guest::me(sim.client(client)).unwrap();
    let answer = guest::obey(sim.client_mut(client), me, input);
    sim.settle().unwrap();
    answer
}

fn heard(sim: &mut Sim, client: ClientId) -> Vec<String> {
    sim.client_mut(client).drain_events().map(|line| guest::render(&line)).collect()
}

#[test]
fn a_late_joiner_gets_the_history_but_no_private_message() {
    let (mut sim, [ann, bob, cy]) = chat(["Ann", "Bob", "Cy"]);
    enter(&mut sim, ann, "hello");
    enter(&mut sim, ann, "/msg Bob psst");
    assert_eq!(heard(&mut sim, bob), ["<Ann> hello", "[Ann to Bob] psst"]);
    assert_eq!(heard(&mut sim, cy), ["<Ann> hello"]);
    let dee = try_join(&mut sim, "?name=Dee").unwrap();
    assert_eq!(heard(&mut sim, dee), ["<Ann> hello", "* Dee joined lobby"]);
}

#[test]
fn what_is_said_in_a_room_stays_there() {
    let (mut sim, [ann, bob]) = chat(["Ann", "Bob"]);
    enter(&mut sim, ann, "/join Attic");
    enter(&mut sim, ann, "up here");
    enter(&mut sim, bob, "down here");
    assert_eq!(heard(&mut sim, ann), ["* Ann joined attic", "<Ann> up here"]);
    assert_eq!(heard(&mut sim, bob), ["* Ann went to attic", "<Bob> down here"]);
    assert_eq!(enter(&mut sim, bob, "/who").unwrap(), "2 online: Ann (attic), Bob (lobby)");
}

#[test]
fn others_see_who_is_typing() {
    let (mut sim, [ann, bob]) = chat(["Ann", "Bob"]);
    let me = guest::me(sim.client(ann)).unwrap();
    sim.client_mut(ann).get_mut(me).unwrap().is_typing = true;
    sim.settle().unwrap();
    assert_eq!(guest::status(sim.client(bob)), "#lobby | Ann (typing), Bob | 2 online");
}

#[test]
fn the_door_checks_the_password_and_the_name() {
    let mut sim = Sim::new(serve::server(ServerConfig::default(), Some("a?b")), 3);
    try_join(&mut sim, "?name=Ann?password=a%3Fb").unwrap();
    for (options, expected) in [
        ("?name=Bob", "wrong or missing password"),
        ("?name=Bob?password=ab", "wrong or missing password"),
        ("?name=ANN?password=a%3Fb", "the name ANN is taken"),
        ("?name=%1B[2J?password=a%3Fb", "a name is 1 to 24"),
    ] {
        assert!(
            try_join(&mut sim, options).unwrap_err().to_string().contains(expected),
            "{options}"
        );
    }
}

#[test]
fn a_kicked_user_reads_why() {
    let (mut sim, [ann, bob]) = chat(["Ann", "Bob"]);
    serve::obey(sim.server_mut(), "/kick bob too loud");
    sim.settle().unwrap();
    assert_eq!(sim.client(bob).disconnect_reason().unwrap().to_string(), "kicked: too loud");
    assert_eq!(heard(&mut sim, ann), ["* Bob was kicked"]);
}

#[test]
fn a_flood_is_cut_short_and_its_sender_is_told() {
    let (mut sim, [ann, bob]) = chat(["Ann", "Bob"]);
    let me = guest::me(sim.client(ann)).unwrap();
    (0..100).for_each(|_| drop(guest::obey(sim.client_mut(ann), me, "spam")));
    sim.settle().unwrap();
    let passed = heard(&mut sim, bob).len();
    assert!((20..25).contains(&passed));
    assert_eq!(
        heard(&mut sim, ann).iter().filter(|line| line.contains("too fast")).count(),
        100 - passed
    );
}

#[test]
fn control_characters_are_shown_as_text() {
    assert_eq!(
        terminal::harmless("a\x1b[2J\r\n\u{9b}\u{202e}é日"),
        r"a\u{1b}[2J\r\n\u{9b}\u{202e}é日"
    );
}
