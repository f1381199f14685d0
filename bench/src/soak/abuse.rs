//! A client that keeps to the protocol and to nothing else. It may be disconnected for this, but
//! the other clients must not notice, and the server's work must stay within its bounds.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use super::actors::{self, Cheat, Keg};
use super::edits::Cast;
use super::player::Player;
use super::script::{Abuse, MAX_CALLS_PER_SECOND, Play};

const CLOCK_RATE: f64 = 20.0;
pub const FLOOD_CALLS: u32 = 11 * MAX_CALLS_PER_SECOND;

/// An id has no public constructor, but a server of one's own hands out the same numbers.
fn forge(id: AnyId) -> Option<Id<Keg>> {
    let mut mint = Server::new(&actors::schema(false), ServerConfig::default());
    (0..500).map(|_| mint.spawn(Keg::default())).find(|keg| keg.any() == id)
}

pub fn commit(abuse: Abuse, sim: &mut Sim, client: ClientId, player: &mut Player, cast: &Cast) {
    match abuse {
        Abuse::ForgeId(name) => {
            if let Some(keg) = cast.unit(name).and_then(|id| forge(id.any())) {
                player.with_pawn(sim, |pawn, cx| pawn.smash(cx, keg));
            }
        }
        Abuse::ClaimSpawns | Abuse::ClaimSpawnsUnowned => {
            if matches!(abuse, Abuse::ClaimSpawnsUnowned) {
                // It never hears that the pawn was taken away.
                sim.set_links(client, Link::new().loss(1.0), Link::new());
                sim.server_mut().clear_owner(player.pawn()).unwrap();
            }
            sim.client_mut(client).insert_resource(Cheat);
            sim.set_clock_rate(client, CLOCK_RATE);
            player.play(sim, Play::WalkMs(200), cast);
        }
        Abuse::FloodCalls => {
            player.with_pawn(sim, |pawn, cx| (0..FLOOD_CALLS).for_each(|_| pawn.chat(cx)));
        }
        Abuse::Hoard => _ = player.with_pawn(sim, |pawn, cx| pawn.hoard(cx, vec![None; 100_000])),
    }
}
