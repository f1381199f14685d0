//! What the server lends to one client after another.

use netrole::prelude::*;

/// Who wrote last, and twice the step's number, or one more for a write that is to be turned down.
pub type Mark = Option<(ClientId, u32)>;

#[derive(Actor, Default)]
#[actor(always_relevant, lendable)]
pub struct Parcel {
    #[replicate(validate = is_even)]
    pub mark: Mark,
    /// Only clients ever write it.
    #[replicate(from = server)]
    pub price: u32,
    pub is_placed: bool,
}

#[methods]
impl Parcel {
    fn is_even(&self, _cx: &mut Authority<Self>, mark: &Mark) -> bool {
        mark.is_none_or(|(_, serial)| serial.is_multiple_of(2))
    }

    #[on(tick)]
    fn age(&mut self, cx: &mut Cx<Self>) {
        let (is_held, is_server) = (cx.holder_of(cx.id()).is_some(), cx.authority().is_some());
        assert!(is_held != is_server, "a lendable actor ticks where it is not written");
    }
}
