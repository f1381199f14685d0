//! Moves a channel from a connection that failed to a new one.
//!
//! Everything else stays, so to the layers above an outage is only a run of lost packets. That is
//! why nothing is missed and nothing happens twice.

use bytes::Bytes;

use super::Channel;
use super::handshake::{Claim, Handshake};
use crate::transport::{Connection, Disconnect};

/// Stands in for a connection that has been let go of, with its packet size.
pub(crate) struct Severed(pub(crate) usize);

impl Connection for Severed {
    fn send(&mut self, _: &[u8]) {}

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        Ok(None)
    }

    fn max_packet_size(&self) -> usize {
        self.0
    }

    fn close(&mut self, _: &Disconnect) {}
}

impl Channel {
    /// Closes the connection, and sends nothing until there is another.
    pub(crate) fn sever(&mut self, reason: &Disconnect) {
        self.connection.close(reason);
        self.connection = Box::new(Severed(
            self.connection.max_packet_size().max(crate::transport::MIN_PACKET_SIZE),
        ));
        self.handshake = Handshake::Severed;
    }

    /// Whether packets have come over the present connection.
    pub(crate) fn is_established(&self) -> bool {
        self.handshake.is_done()
    }

    /// What the client at the other end of a new connection wants to resume.
    pub(crate) fn claim(&self) -> Option<Claim> {
        if let Handshake::Claimed(claim) = self.handshake { Some(claim) } else { None }
    }

    /// On a client.
    pub(crate) fn redial(&mut self, connection: Box<dyn Connection>, claim: Claim) {
        self.carry_on(connection, Handshake::Claiming(claim));
    }

    /// On a server, with the channel that brought the claim.
    pub(crate) fn take_over(&mut self, claimant: Self) {
        self.carry_on(claimant.connection, Handshake::Done);
    }

    fn carry_on(&mut self, connection: Box<dyn Connection>, handshake: Handshake) {
        (self.connection, self.handshake, self.files) = (connection, handshake, None);
        self.flight.restart(self.now);
        self.congestion.reset(self.now.as_secs_f64());
    }
}
