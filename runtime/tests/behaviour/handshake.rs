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
    let mut connection = hub.dial();
    connection.send(b"\0netrole\x63\x00whatever that version adds");
    server.update(ms(40));
    assert_eq!(
        connection.receive().unwrap_err().to_string(),
        "incompatible builds: the server speaks protocol 1 and the client 99"
    );
}
