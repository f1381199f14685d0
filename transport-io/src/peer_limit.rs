//! Limits how many peers are in one stage of a connection, in all and by address.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use crate::lock;

#[derive(Debug, Default)]
struct Counts {
    all: u16,
    by_address: HashMap<IpAddr, u16>,
}

/// The peers of one listener that are in one stage, such as their handshake.
#[derive(Debug)]
pub struct PeerLimit {
    counts: Arc<Mutex<Counts>>,
    max: u16,
    max_per_address: u16,
}

/// One of them, until it is dropped.
#[derive(Debug)]
pub struct Turn(Arc<Mutex<Counts>>, Option<IpAddr>);

impl PeerLimit {
    /// An address is one of IPv4, or a /64 of IPv6.
    pub fn new(max: u16, max_per_address: u16) -> Self {
        Self { counts: Arc::default(), max, max_per_address }
    }

    /// How many there are.
    pub fn count(&self) -> u16 {
        lock(&self.counts).all
    }

    /// `None` at a limit. Without an address, only the limit on all peers applies.
    pub fn begin(&self, address: Option<IpAddr>) -> Option<Turn> {
        let address = address.map(|address| match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            other => other,
        });
        let mut counts = lock(&self.counts);
        if counts.all >= self.max {
            return None;
        }
        if let Some(address) = address {
            let from_there = counts.by_address.get(&address).copied().unwrap_or_default();
            if from_there >= self.max_per_address {
                return None;
            }
            counts.by_address.insert(address, from_there + 1);
        }
        counts.all += 1;
        Some(Turn(Arc::clone(&self.counts), address))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut counts = lock(&self.0);
        counts.all -= 1;
        if let Some(address) = self.1
            && let Some(left @ 2..) = counts.by_address.remove(&address)
        {
            counts.by_address.insert(address, left - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_whole_ipv6_network_and_a_turn_is_given_back() {
        let limit = PeerLimit::new(4, 1);
        let begin = |address: &str| limit.begin(address.parse().ok());
        let first = [begin("2001:db8::1").unwrap(), begin("192.0.2.1").unwrap()];
        assert!(begin("2001:db8::2").is_none() && begin("::ffff:192.0.2.1").is_none());
        let _others = [begin("2001:db8:0:1::1").unwrap(), begin("a proxy").unwrap()];
        assert!(begin("a proxy").is_none());
        drop(first);
        assert!(begin("2001:db8::2").is_some());
        assert_eq!(limit.count(), 2);
    }
}
