//! A member of the predicted set whose right value is known for every tick.

use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(always_relevant, predicted)]
pub struct Hourglass {
    /// A grain falls in each tick.
    #[replicate(predict)]
    sand: u64,
    /// The server's tick in which the last one does, if there is no pause.
    #[replicate(predict)]
    empty_in: u64,
}

#[methods]
impl Hourglass {
    /// Does nothing in a game without a rink.
    pub fn refill(server: &mut Server, sand: u64) -> Option<()> {
        let ((id, _), empty_in) = (server.iter::<Self>().next()?, server.tick() + sand);
        *server.get_mut(id)? = Self { sand, empty_in };
        Some(())
    }

    /// However it has been rolled back, it has run once in each tick. Says whether it is running.
    pub fn check(client: &Client) -> bool {
        client.iter::<Self>().any(|(_, Self { sand, empty_in })| {
            let expected = empty_in.saturating_sub(client.predicted_tick());
            assert_eq!(*sand, expected, "the sand on {:?}", client.id());
            expected > 0
        })
    }

    #[on(tick)]
    fn trickle(&mut self, _cx: &mut Cx<Self>) {
        self.sand = self.sand.saturating_sub(1);
    }
}
