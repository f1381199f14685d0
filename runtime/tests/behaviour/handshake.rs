//! Builds that differ are told how.

use netrole::memory::Hub;
use netrole::prelude::*;
use netrole::transport::Connection;
use netrole::{Cause, ConnectionEvent};

use crate::common::*;

fn refusal(on_server: Schema, on_client: Schema) -> Option<String> {
    let (hub, mut server) = (Hub::new(), Server::new(&on_server, ServerConfig::default()));
    server.listen(hub.listener());
    let mut client = Client::new(&on_client, ClientConfig::default(), hub.dial());
    for _ in 0..10 {
        server.update(ms(40));
        client.update(ms(40));
    }
    assert_eq!(client.is_connected(), client.disconnect_reason().is_none());
    let reason = client.disconnect_reason()?;
    assert!(
        matches!(server.drain_connection_events().next(), Some(ConnectionEvent::NotAdmitted(_, theirs)) if theirs == *reason)
    );
    assert_eq!(reason.cause(), Cause::Incompatible);
    Some(reason.message().to_owned())
}

macro_rules! build {
    ($(#[$options:meta])? $field:ident: $ty:ty = $default:expr, $delivery:ident($argument:ty)) => {{
        #[derive(Actor)]
        struct Pawn {
            #[replicate]
            $(#[$options])?
            $field: $ty,
        }

        impl Default for Pawn {
            fn default() -> Self {
                Self { $field: $default }
            }
        }

        #[methods]
        impl Pawn {
            #[rpc(server, $delivery)]
            fn fire(&mut self, _: &mut Cx<Self>, _: $argument) {}
        }

        Schema::new("test").with::<Pawn>()
    }};
}

#[derive(Actor, Default)]
struct Extra;

#[test]
fn any_difference_in_the_schema_is_refused_by_name() {
    let ours = || build!(speed: f32 = 0.0, reliable(u8));
    assert_eq!(refusal(ours(), build!(speed: f32 = 0.0, reliable(u8))), None);
    for (theirs, expected) in [
        (build!(speed: f64 = 0.0, reliable(u8)), "`Pawn.speed` is `f32"),
        (
            build!(#[replicate(quantize(step = 0.5))] speed: f32 = 0.0, reliable(u8)),
            "and `f32 step 0.5",
        ),
        (build!(speed: f32 = 1.0, reliable(u8)), "`Pawn.speed` is `f32, default"),
        (build!(pace: f32 = 0.0, reliable(u8)), "`Pawn.speed` is only on the server"),
        (
            build!(speed: f32 = 0.0, unreliable(u8)),
            "`Pawn::fire` is `server reliable (u8)` on the server",
        ),
        (build!(speed: f32 = 0.0, reliable(i8)), "and `server reliable (i8)` on the client"),
        (ours().with::<Extra>(), "`Extra` is only on the client"),
        (Schema::new("other"), "`game` is `test` on the server and `other` on the client"),
    ] {
        let message = refusal(ours(), theirs).unwrap();
        assert!(message.contains(expected), "{message}");
    }
}

/// A schema whose one type is the `Pawn` among these items.
macro_rules! schema_of {
    ($($items:item)*) => {{
        $($items)*
        Schema::new("test").with::<Pawn>()
    }};
}

/// A schema with two fields, of which the first has these options.
macro_rules! with_options {
    ($($options:tt)*) => {
        schema_of! {
            #[derive(Actor, Default)]
            struct Pawn {
                #[replicate($($options)*)]
                position: [f32; 2],
                #[replicate]
                health: u8,
            }
        }
    };
}

#[test]
fn each_option_that_the_manual_puts_in_the_schema_shuts_a_client_out() {
    let plain = || with_options!(quantize(step = 0.5));
    let conditional = || with_options!(quantize(step = 0.5), if = "net.owner");
    for (ours, theirs, expected) in [
        (plain(), conditional(), "conditional"),
        (conditional(), with_options!(quantize(step = 0.5), if = "net.owner", reset), "reset"),
        (plain(), with_options!(quantize(step = 0.5), from = owner), "from owner"),
        (plain(), with_options!(quantize(step = 0.5), location), "location"),
        (plain(), with_options!(quantize(step = 0.5), velocity), "velocity"),
        (plain(), with_options!(quantize(step = 0.5), predict), "predict"),
        (plain(), with_options!(quantize(step = 0.5), interpolate), "interpolate"),
        (plain(), with_options!(quantize(step = 0.5), rewind), "rewind"),
        (plain(), with_options!(serde), "serde"),
        (with_options!(serde), with_options!(serde, max_len = 99), "max_len 99"),
    ] {
        let message = refusal(ours, theirs).unwrap();
        assert!(message.contains("`Pawn.position`") && message.contains(expected), "{message}");
    }
}

#[test]
fn the_order_of_fields_and_rpcs_and_the_parts_of_a_wire_type_shut_a_client_out() {
    macro_rules! ordered {
        ($a:ident $b:ident, $c:ident $d:ident -> $result:ty, $variant:ident) => {
            schema_of! {
                #[derive(Wire, Default)]
                enum Mood { #[default] $variant }

                #[derive(Actor, Default)]
                struct Pawn { #[replicate] $a: Mood, #[replicate] $b: Mood }

                #[methods]
                impl Pawn {
                    #[rpc(server, reliable)]
                    fn $c(&mut self, _: &mut Cx<Self>) -> $result { 0 }
                    #[rpc(server, reliable)]
                    fn $d(&mut self, _: &mut Cx<Self>) -> $result { 0 }
                }
            }
        };
    }
    let ours = || ordered!(now before, fire jump -> u8, Calm);
    assert_eq!(refusal(ours(), ordered!(now before, fire jump -> u8, Calm)), None);
    for (theirs, expected) in [
        (ordered!(before now, fire jump -> u8, Calm), "`Pawn.now`"),
        (ordered!(now before, jump fire -> u8, Calm), "`Pawn::fire`"),
        (ordered!(now before, fire jump -> u16, Calm), "-> u16"),
        (ordered!(now before, fire jump -> u8, Quiet), "Quiet"),
    ] {
        let message = refusal(ours(), theirs).unwrap();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn actor_settings_do_not_shut_a_client_out() {
    macro_rules! with_settings {
        ($($settings:tt)*) => {
            schema_of! {
                #[derive(Actor, Default)]
                #[actor($($settings)*)]
                struct Pawn;
            }
        };
    }
    for theirs in [
        with_settings!(priority = 5.0, update_rate = 2, cull_distance = 9.0, lifespan = 3.0),
        with_settings!(hidden, blocks_players, audible_radius = 4.0, dormant),
        with_settings!(always_relevant, temporary, optional),
        with_settings!(owner_only, remote_role = dumb, implements(Send)),
    ] {
        assert_eq!(refusal(with_settings!(priority = 1.0), theirs), None);
    }
}

#[test]
fn what_only_one_side_acts_on_does_not_shut_a_client_out() {
    let ours = schema_of! {
        #[derive(Wire, Default)]
        enum Phase { #[default] Idle }

        #[derive(Default, serde::Serialize, serde::Deserialize)]
        enum Skin { #[default] Plain }

        #[derive(Actor, Default)]
        struct Pawn {
            #[replicate(location, interpolate)]
            position: [f32; 2],
            #[replicate(if = "net.owner")]
            health: u8,
            #[replicate(from = owner)]
            aim: u8,
            #[replicate]
            phase: Phase,
            #[replicate(serde)]
            skin: Skin,
        }

        #[methods]
        impl Pawn {
            #[rpc(server, reliable)]
            fn ask(&mut self, _: &mut Cx<Self>, number: u8) -> u8 { number }
            #[rpc(multicast, reliable)]
            fn wave(&mut self, _: &mut Cx<Self>) {}
        }
    };
    let theirs = schema_of! {
        #[derive(Wire, Default)]
        enum Phase { #[default] Idle }

        #[derive(Default, serde::Serialize, serde::Deserialize)]
        enum Skin { #[default] Plain, Striped }

        #[derive(Actor, Default)]
        struct Pawn {
            #[replicate(location, interpolate, snap = 2.0, tolerance = 0.1)]
            position: [f32; 2],
            #[replicate(if = "!net.owner", notify = on_health)]
            health: u8,
            #[replicate(from = owner, validate = is_small)]
            aim: u8,
            #[replicate(state)]
            phase: Phase,
            #[replicate(serde)]
            skin: Skin,
            age: u32,
        }

        #[methods]
        impl Pawn {
            #[rpc(server, reliable, validate = is_small, timeout = 3)]
            fn ask(&mut self, _: &mut Cx<Self>, count: u8) -> u8 { count / 2 }
            #[rpc(multicast, reliable, skip_owner)]
            fn wave(&mut self, _: &mut Cx<Self>) {}
            #[on(tick)]
            fn grow(&mut self, _: &mut Cx<Self>) { self.age += 1; }
            fn on_health(&mut self, _: &mut Cx<Self>, _old: u8) {}
            fn is_small(&self, _: &Cx<Self>, number: &u8) -> bool { *number < 9 }
        }
    };
    assert_eq!(refusal(ours, theirs), None);
}

#[derive(Actor, Default)]
struct Other;

#[test]
fn the_order_of_registration_does_not_matter() {
    let schema = || Schema::new("test");
    assert_eq!(
        refusal(
            schema().with::<Extra>().with::<Other>(),
            schema().with::<Other>().with::<Extra>().with::<Other>()
        ),
        None
    );
}

#[test]
fn another_protocol_version_is_told_both_numbers() {
    let (hub, mut server) =
        (Hub::new(), Server::new(&Schema::new("test"), ServerConfig::default()));
    server.listen(hub.listener());
    // The first is what the first release says, as its kept session shows.
    assert!(include_str!("../kept/protocol-1.txt").contains("up   006e6574726f6c650100\n"));
    for (packet, version) in
        [(&b"\0netrole\x01\0"[..], 1), (b"\0netrole\x63\0whatever that adds", 99)]
    {
        let mut connection = hub.dial();
        connection.send(packet);
        server.update(ms(40));
        assert_eq!(
            connection.receive().unwrap_err().to_string(),
            format!("incompatible builds: the server speaks protocol 2 and the client {version}")
        );
    }
}
