//! One connection, at either end.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use netrole::{Bytes, Cause, Disconnect};

use super::datagram::Body;

/// Beyond it packets are dropped, as a full socket buffer would drop them.
const MAX_QUEUED_PACKETS: usize = 2048;
const KEEP_ALIVE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(100);
const FAREWELL_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub(super) enum Stage {
    /// A client, until the server has answered its `Open`.
    Dialling,
    Open,
    /// The reason is repeated until the peer has it, or until this time.
    Closing(Disconnect, Duration),
    Closed(Disconnect),
}

#[derive(Debug)]
pub(crate) struct Peer {
    pub(crate) address: SocketAddr,
    pub(super) stage: Stage,
    /// Each with the time of its arrival.
    inbound: VecDeque<(Duration, Bytes)>,
    pub(super) heard_at: Duration,
    pub(super) spoke_at: Duration,
    asked_at: Option<Duration>,
    /// Whether the game has it, or may still accept it.
    pub(super) is_held: bool,
}

impl Peer {
    pub(super) fn new(address: SocketAddr, stage: Stage, now: Duration) -> Self {
        Self {
            address,
            stage,
            inbound: VecDeque::new(),
            heard_at: now,
            spoke_at: now,
            asked_at: None,
            is_held: true,
        }
    }

    pub(crate) fn is_dialling(&self) -> bool {
        self.stage == Stage::Dialling
    }

    /// The next packet and when it came.
    pub(crate) fn receive(&mut self) -> Result<Option<(Duration, Bytes)>, Disconnect> {
        match (self.inbound.pop_front(), &self.stage) {
            (None, Stage::Closing(reason, _) | Stage::Closed(reason)) => Err(reason.clone()),
            (packet, _) => Ok(packet),
        }
    }

    pub(crate) fn close(&mut self, reason: &Disconnect, now: Duration) {
        match self.stage {
            Stage::Dialling => self.stage = Stage::Closed(reason.clone()),
            Stage::Open => {
                (self.stage, self.asked_at) =
                    (Stage::Closing(reason.clone(), now + FAREWELL_TIME), None)
            }
            _ => {}
        }
    }

    /// Acts on a datagram from the peer's own address.
    pub(super) fn hear(&mut self, body: Body, now: Duration) {
        match (body, &self.stage) {
            (Body::Alive, Stage::Dialling | Stage::Open) => {
                (self.stage, self.heard_at) = (Stage::Open, now)
            }
            (Body::Packet(packet), Stage::Dialling | Stage::Open) => {
                (self.stage, self.heard_at) = (Stage::Open, now);
                if self.inbound.len() < MAX_QUEUED_PACKETS {
                    self.inbound.push_back((now, Bytes::copy_from_slice(packet)));
                }
            }
            (Body::Close(reason), Stage::Dialling | Stage::Open) => {
                self.stage = Stage::Closed(Disconnect::from_bytes(reason))
            }
            (Body::Close(_) | Body::Closed, Stage::Closing(reason, _)) => {
                self.stage = Stage::Closed(reason.clone())
            }
            _ => {}
        }
    }

    /// Gives `send` whatever the time has made due.
    pub(super) fn poll(
        &mut self,
        now: Duration,
        timeout: Duration,
        is_client: bool,
        mut send: impl FnMut(Body),
    ) {
        let (may_ask, silence) = (
            self.asked_at.is_none_or(|asked| now >= asked + RETRY),
            now.saturating_sub(self.heard_at),
        );
        match &self.stage {
            Stage::Closing(reason, until) if now >= *until => {
                self.stage = Stage::Closed(reason.clone())
            }
            Stage::Closing(reason, _) if may_ask => {
                send(Body::Close(&reason.to_bytes()));
                self.asked_at = Some(now);
            }
            Stage::Open if silence > timeout => {
                self.stage =
                    Stage::Closed(Disconnect::new(Cause::TimedOut, "the peer does not answer"))
            }
            // A client that hears nothing may have a new address, which the server must challenge.
            Stage::Dialling | Stage::Open
                if is_client && may_ask && (self.is_dialling() || silence > KEEP_ALIVE * 3 / 2) =>
            {
                send(Body::Hello);
                self.asked_at = Some(now);
            }
            Stage::Open if now >= self.spoke_at + KEEP_ALIVE => {
                send(Body::Alive);
                self.spoke_at = now;
            }
            _ => {}
        }
    }
}
