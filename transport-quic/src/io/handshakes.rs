//! Counts the handshakes under way, in all and by address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::QuicConfig;

#[derive(Default)]
struct Counts {
    all: u16,
    by_address: HashMap<IpAddr, u16>,
}

#[derive(Default)]
pub(crate) struct Handshakes(Arc<Mutex<Counts>>);

/// One of them, until it is dropped.
pub(crate) struct Turn(Arc<Mutex<Counts>>, IpAddr);

impl Handshakes {
    pub(crate) fn count(&self) -> u16 {
        lock(&self.0).all
    }

    pub(crate) fn begin(&self, address: IpAddr, config: &QuicConfig) -> Option<Turn> {
        let address = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            other => other,
        };
        let mut counts = lock(&self.0);
        let from_there = counts.by_address.get(&address).copied().unwrap_or_default();
        (counts.all < config.max_handshakes && from_there < config.max_handshakes_per_address).then(
            || {
                counts.all += 1;
                counts.by_address.insert(address, from_there + 1);
                Turn(Arc::clone(&self.0), address)
            },
        )
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut counts = lock(&self.0);
        counts.all -= 1;
        if let Some(left @ 2..) = counts.by_address.remove(&self.1) {
            counts.by_address.insert(self.1, left - 1);
        }
    }
}
