//! A connection that has not been admitted, and its handshake.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use super::Admission;
use super::versions::Versions;
use crate::channel::{Channel, Lane};
use crate::replication::{Down, Up};
use crate::schema::{ClientId, Dialect, Erased, ExportedSchema};
use crate::session::Options;
use crate::transport::Disconnect;
use crate::wire::{BitReader, Malformed, Version};

/// Room for the description of a very large schema, which is the most that a handshake needs.
const MAX_HANDSHAKE_BYTES: u64 = 1 << 20;

pub(super) type LoginData = Box<Erased>;

pub(super) enum Stage {
    Silent,
    /// Its schema differs, and it has been asked how.
    Describing {
        version: Version,
        fingerprint: u64,
    },
    /// The game has yet to be asked.
    Introduced,
    Judged(Admission),
}

pub(super) struct PendingConnection {
    pub(super) id: ClientId,
    pub(super) channel: Channel,
    pub(super) stage: Stage,
    pub(super) options: Options,
    pub(super) bandwidth: u32,
    pub(super) can_resume: bool,
    pub(super) origin: Option<IpAddr>,
    pub(super) data: Option<LoginData>,
    /// It is known once the connection is introduced.
    pub(super) dialect: Dialect,
}

/// What counts as one address: a household has a whole /64.
fn origin(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

impl PendingConnection {
    pub(super) fn new(id: ClientId, channel: Channel) -> Self {
        let origin = channel.remote_address().map(|address| origin(address.ip()));
        Self {
            id,
            channel,
            stage: Stage::Silent,
            options: Options::new(),
            bandwidth: 0,
            can_resume: false,
            origin,
            data: None,
            dialect: Dialect::native(Version::FIRST),
        }
    }

    pub(super) fn receive(&mut self, versions: &Versions, dt: Duration) -> Result<(), Disconnect> {
        self.channel.advance(dt);
        self.channel.receive(|channel, packet| {
            if channel.stats().bytes_received > MAX_HANDSHAKE_BYTES {
                return Err(Malformed("the handshake is over the size limit").into());
            }
            Ok(packet.payload().finish()?)
        })?;
        while let Some(message) = self.channel.next_reliable(Lane::Main)? {
            let mut reader = BitReader::new(&message);
            match (Up::read(&mut reader)?, &self.stage) {
                (
                    Up::Hello { fingerprint, bandwidth, can_resume, options, version },
                    Stage::Silent,
                ) => {
                    (self.options, self.bandwidth) = (Options(options), bandwidth);
                    self.can_resume = can_resume;
                    if let Some(dialect) = versions.recognise(version, fingerprint) {
                        (self.stage, self.dialect) = (Stage::Introduced, dialect);
                    } else {
                        let message = Down::Describe.header(&mut 0).to_bytes();
                        self.channel.send_reliable(Lane::Main, &message);
                        self.stage = Stage::Describing { version, fingerprint };
                    }
                }
                (Up::Description(theirs), &Stage::Describing { version, fingerprint }) => {
                    let theirs = ExportedSchema::from_pairs(theirs);
                    self.dialect = versions.examine((version, fingerprint), &theirs)?;
                    self.stage = Stage::Introduced;
                }
                (Up::Bandwidth(bandwidth), _) => self.bandwidth = bandwidth,
                _ => return Err(Malformed("a message came before the client was admitted").into()),
            }
            reader.finish()?;
        }
        Ok(())
    }
}
