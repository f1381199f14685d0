//! Counts the game time that each kind of the server's code has been given.

use netrole::prelude::*;

/// A resource of the server.
#[derive(Default)]
pub struct Beats {
    /// The sums of `dt` in a tick hook, a tick method and the physics step.
    pub seconds: [f64; 3],
    /// The last tick before the pause that the script has asked for.
    pub paused_after: Option<u64>,
}

impl Beats {
    /// For a move or a stand-in, on either end.
    pub fn check_move<A>(cx: &Cx<A>) {
        let last = cx.resource::<Self>().and_then(|beats| beats.paused_after);
        assert!(last.is_none_or(|last| cx.tick() <= last), "a move ran in a pause");
    }
}

#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Metronome;

#[methods]
impl Metronome {
    pub fn count(server: &mut Server, beats: Beats) {
        server.insert_resource(beats);
        server.before_tick(|server| {
            let dt = f64::from(server.dt());
            server.resource_mut::<Beats>().unwrap().seconds[0] += dt;
        });
    }

    #[simulated]
    #[on(tick)]
    fn beat(&mut self, cx: &mut Cx<Self>) {
        assert!(!cx.is_paused(), "a tick method ran in a pause");
        let dt = f64::from(cx.dt());
        if let Some(beats) = cx.resource_mut::<Beats>() {
            beats.seconds[1] += dt;
        }
    }
}
