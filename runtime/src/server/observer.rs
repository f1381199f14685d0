//! A recipient inside the server, to which everything is relevant, and whose packets are only written.

use std::io::Write;
use std::time::Duration;

use super::Server;
use super::admission::welcome;
use crate::channel::{Channel, Lane, Limits, NoPayload};
use crate::interest::ClientIndex;
use crate::memory::MemoryConnection;
use crate::recording::Recorder;
use crate::replication::{HiddenValues, Sender};
use crate::schema::{ClientId, Dialect};
use crate::transport::{Cause, Disconnect};
use crate::world::{Error, World};

/// What passes for the observer between two rounds of its last send. It only refills the budget.
const ROUND: Duration = Duration::from_millis(10);

pub(super) struct Observer {
    /// The end that a client would have. It acknowledges packets, and decodes none.
    channel: Channel,
    recorder: Recorder,
    hidden: HiddenValues,
    /// The server's end, until its turn comes.
    waiting: Option<Channel>,
    /// It only waits for the next send.
    is_ending: bool,
}

fn failed(reason: Disconnect) -> Error {
    Error::Recording(reason.to_string())
}

impl Observer {
    fn new(recorder: Recorder) -> Result<Self, Disconnect> {
        let (server_end, own_end) = MemoryConnection::pair();
        let limits =
            Limits { adapts_to_congestion: false, backlog_bytes: usize::MAX, ..Limits::default() };
        let mut channel = Channel::dial(Box::new(own_end), limits);
        let mut waiting = Channel::accept(Box::new(server_end), limits);
        // The server's end opens with the first message, whatever that says.
        channel.send_reliable(Lane::Main, &[0]);
        channel.transmit(0, &mut NoPayload)?;
        waiting.receive(|_, _| Ok(()))?;
        waiting.next_reliable(Lane::Main)?;
        let hidden = HiddenValues::default();
        Ok(Self { channel, recorder, hidden, waiting: Some(waiting), is_ending: false })
    }

    /// Records and acknowledges what has been sent.
    fn receive(&mut self, dt: Duration) -> Result<(), Disconnect> {
        self.channel.advance(dt);
        self.channel.receive(|channel, packet| {
            let messages = channel.take_messages()?;
            self.recorder.push_packet(channel.age(), channel.wall(), packet, &messages);
            Ok(())
        })?;
        self.channel.transmit(0, &mut NoPayload)
    }

    /// Comes after a send has been received.
    fn add_key_frame_if_due(
        &mut self,
        world: &World,
        sender: &mut Sender,
        index: ClientIndex,
    ) -> Result<(), Disconnect> {
        sender.note_hidden(world, index, &mut self.hidden);
        let time = self.channel.age();
        // A `logout` may have run since the send, and changed the level.
        if self.recorder.wants_key_frame(time)
            && !world.has_outgoing()
            && let Some(writer) = sender.key_frame(world, index, &self.hidden)?
        {
            let (first, rest) = welcome(world, ClientId::OBSERVER);
            self.recorder.offer_key_frame(time, &writer.finish(std::iter::once(first).chain(rest)));
        }
        Ok(())
    }

    /// A send is limited by the window and by the room for large values, so the last takes rounds.
    fn receive_rest(
        &mut self,
        world: &mut World,
        sender: &mut Sender,
        index: ClientIndex,
    ) -> Result<(), Error> {
        while !sender.send_rest(world, index, ROUND).map_err(failed)? {
            self.recorder.flush()?;
            self.receive(Duration::ZERO).map_err(failed)?;
        }
        Ok(())
    }
}

impl Server {
    /// From now on, writes a [`Replay`](crate::replay::Replay) of an observer to `file`. A recording
    /// that is under way ends with the next send, and this one takes over from there.
    ///
    /// Every replicated actor is relevant to the observer, and in conditions `net.replay` is true
    /// for it. It owns nothing, is in no group, and is not among the clients. Each update writes and
    /// flushes once. If that fails, recording stops and `drain_errors` says so.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn record(&mut self, file: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        self.world.panics().check()?;
        let recorder = Recorder::start(Box::new(file), self.world.schema())?;
        let observer = Observer::new(recorder).map_err(failed)?;
        self.stop_recording();
        self.observers.push_back(observer);
        self.admit_observer();
        Ok(())
    }

    /// There is one id for an observer, so they take turns.
    fn admit_observer(&mut self) {
        if let Some(channel) =
            self.observers.front_mut().and_then(|observer| observer.waiting.take())
        {
            let dialect = Dialect::native(self.world.schema().own_version());
            self.add_client((ClientId::OBSERVER, dialect), channel, u32::MAX);
        }
    }

    /// Ends the recording with the next send, so that it has all that has happened until now.
    /// [`Self::shut_down`], or dropping the server, ends it at once and just as completely.
    pub fn stop_recording(&mut self) {
        for observer in &mut self.observers {
            observer.is_ending = true;
        }
    }

    pub(super) fn dismiss_observer(&mut self) {
        self.observers.pop_front();
        let Some(index) = self.world.server().members().recipient_index(ClientId::OBSERVER) else {
            return;
        };
        self.sender.channel_mut(index).close(&Disconnect::new(Cause::Shutdown, ""));
        self.remove_client(ClientId::OBSERVER, index);
        // The next has the same id, and must get the temporary actors too.
        self.world.server_mut().watchers_mut().forget_client(ClientId::OBSERVER);
        self.admit_observer();
    }

    /// For a server that has shut down, and whose clients get nothing more.
    pub(super) fn finish_recording(&mut self) {
        self.stop_recording();
        while !self.observers.is_empty()
            && !std::thread::panicking()
            && !self.world.panics().is_broken()
        {
            // Each send needs a tick of its own.
            let tick = self.world.tick().max(self.sent_in + 1);
            self.world.time_mut().set_tick(tick);
            self.publish();
            self.update_observer(Duration::ZERO, true);
        }
    }

    /// A recording's last send has the changes that update rates and tolerances would hold back.
    pub(super) fn drain_ending_observer(&mut self) {
        if self.observers.front().is_some_and(|observer| observer.is_ending)
            && let Some(index) = self.world.server().members().recipient_index(ClientId::OBSERVER)
        {
            self.sender.drain(index);
        }
    }

    pub(super) fn update_observer(&mut self, dt: Duration, has_sent: bool) {
        let (world, sender) = (&mut self.world, &mut self.sender);
        let index = world.server().members().recipient_index(ClientId::OBSERVER);
        let Some((observer, index)) = self.observers.front_mut().zip(index) else { return };
        let is_last = observer.is_ending && has_sent;
        let outcome = observer.receive(dt).map_err(failed).and_then(|()| match has_sent {
            true if is_last => observer.receive_rest(world, sender, index),
            true => observer.add_key_frame_if_due(world, sender, index).map_err(failed),
            false => Ok(()),
        });
        let outcome = outcome.and_then(|()| observer.recorder.flush());
        if is_last || outcome.is_err() {
            self.dismiss_observer();
        }
        if let Err(error) = outcome {
            self.world.report(error);
        }
    }
}
