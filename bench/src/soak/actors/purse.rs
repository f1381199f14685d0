//! What the server changes in twos and threes, with `send_together`.

use netrole::prelude::*;

use super::noise;
use crate::soak::script::PROPS_OF_A_SORT;

/// The serial number of the last deal with each of the other purses.
pub type Deals = [u32; PROPS_OF_A_SORT as usize];

#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Purse {
    #[replicate]
    deals: Deals,
    /// The same again, in a field that is sometimes larger than a packet.
    #[replicate]
    ledger: (Deals, Vec<u8>),
    /// Only the insider ever subscribes to a purse.
    #[replicate(if = "net.subscribed")]
    pub lining: Vec<u8>,
    pub is_placed: bool,
}

impl Purse {
    /// As the level's file has it.
    pub fn loaded() -> Self {
        Self { is_placed: true, ..Self::default() }
    }

    pub fn new(deals: Deals) -> Self {
        Self { deals, ledger: (deals, Vec::new()), ..Self::default() }
    }

    pub fn note_deal(&mut self, other: u8, serial: u32, padding: u16) {
        self.deals[usize::from(other)] = serial;
        self.ledger = (self.deals, noise(serial, padding));
    }

    /// By each of its two fields.
    pub fn last_deal(&self, other: u8) -> [u32; 2] {
        [self.deals, self.ledger.0].map(|deals| deals[usize::from(other)])
    }

    pub fn deals(&self) -> [Deals; 2] {
        [self.deals, self.ledger.0]
    }
}
