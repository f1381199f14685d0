//! What the game's second and third versions have added.

use netrole::prelude::*;

pub const VERSION: u32 = 3;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Emblem {
    #[default]
    Plain,
    #[wire(since = 2, fallback = Self::Plain)]
    Star(u8),
    Stripes {
        count: u8,
        #[wire(since = 3)]
        is_wavy: bool,
    },
    #[wire(since = 3, fallback = Self::Star(0))]
    Comet,
}

impl Emblem {
    pub fn new(number: u32) -> Self {
        let [which, count, ..] = number.wrapping_mul(0x9e37_79b9).to_be_bytes();
        let stripes = Self::Stripes { count, is_wavy: which & 4 == 0 };
        [Self::Plain, Self::Star(count), stripes, Self::Comet][usize::from(which % 4)]
    }

    /// The model's word on what a client of `version` has.
    pub fn as_of(self, version: u32) -> Self {
        match (self, version) {
            (_, VERSION) => self,
            (Self::Stripes { count, .. }, _) => Self::Stripes { count, is_wavy: false },
            (Self::Comet, 2) => Self::Star(0),
            (Self::Star(_), 2) => self,
            _ => Self::Plain,
        }
    }
}

/// What a client has heard of toasts and fanfares, by their serial numbers.
#[derive(Default)]
pub struct Toasts(pub Vec<(u32, Option<Emblem>)>);

/// Its name comes early, so that older clients number most types otherwise.
#[derive(Actor, Default)]
#[actor(always_relevant, since = 2)]
pub struct Balloon {
    #[replicate]
    pub emblem: Emblem,
}

#[methods]
impl Balloon {
    #[rpc(multicast, reliable, since = 3)]
    pub fn fanfare(&mut self, cx: &mut Cx<Self>, serial: u32) {
        if let Some(Toasts(heard)) = cx.resource_mut() {
            heard.push((serial, None));
        }
    }

    #[rpc(multicast, reliable)]
    pub fn toast(&mut self, cx: &mut Cx<Self>, emblem: Emblem, serial: u32) {
        if let Some(Toasts(heard)) = cx.resource_mut() {
            heard.push((serial, Some(emblem)));
        }
    }
}
