//! A client that is recorded, or that plays a recording.

use std::io::Write;
use std::time::Duration;

use super::{Client, ClientConfig, Mirror};
use crate::channel::{Messages, Packet, Severed};
use crate::recording::Recorder;
use crate::replication::Protocol;
use crate::transport::MIN_PACKET_SIZE;
use crate::world::moves::Timeline;
use crate::world::{Control, Error, Schema};

/// Where a client's packets come from.
pub(super) enum Source {
    Server {
        recorder: Option<Box<Recorder>>,
    },
    /// Nothing is sent, and time never stalls. `packets` are those for the next update.
    Replay {
        packets: Vec<(Packet, Messages)>,
    },
}

impl Client {
    /// Writes all that this client receives to `file`, as a [`Replay`](crate::replay::Replay). Call
    /// it before the first update. Downloads and the token for resuming are left out.
    ///
    /// Each update writes and flushes once. If that fails, recording stops and `drain_errors` says so.
    ///
    /// # Errors
    ///
    /// If the client has already received something, or the file cannot be written.
    pub fn record(&mut self, file: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        match &mut self.source {
            Source::Server { recorder } if self.channel.stats().packets_received == 0 => {
                *recorder = Some(Box::new(Recorder::start(Box::new(file), self.world.schema())?));
                Ok(())
            }
            _ => Err(Error::Recording("a client must be recorded from its start".to_owned())),
        }
    }

    /// Ends the recording, if there is one, and lets go of its file.
    pub fn stop_recording(&mut self) {
        if let Source::Server { recorder } = &mut self.source {
            *recorder = None;
        }
    }

    /// Comes at the end of an update.
    pub(super) fn flush_recording(&mut self) {
        let Source::Server { recorder: Some(recorder) } = &mut self.source else { return };
        let time = self.channel.age();
        if self.ended.is_none()
            && recorder.wants_key_frame(time)
            && let Some(key_frame) = self.mirror.key_frame(&self.world, self.channel.horizon())
        {
            recorder.offer_key_frame(time, &key_frame);
        }
        if let Err(error) = recorder.flush() {
            self.stop_recording();
            self.world.report(error);
        }
    }

    pub(crate) fn for_playback(schema: &Schema, config: ClientConfig, protocol: Protocol) -> Self {
        let mut client = Self::start(schema, config, Box::new(Severed(MIN_PACKET_SIZE)), None);
        client.source = Source::Replay { packets: Vec::new() };
        client.world.client_mut().set_control(Control::Spectator);
        *client.world.moves_mut().timeline_mut() = Timeline::default();
        client.mirror = Mirror::for_playback(protocol);
        client
    }

    /// An update of a client [for playback](Self::for_playback), in which `packets` arrive.
    pub(crate) fn play(&mut self, packets: Vec<(Packet, Messages)>, dt: Duration) {
        self.source = Source::Replay { packets };
        self.update(dt);
    }

    /// Reads a key frame's state, after its welcome has been played. The next update applies it.
    pub(crate) fn restore(&mut self, state: &[u8]) {
        self.while_open(|client| Ok(client.mirror.restore(&mut client.world, state)?));
    }
}
