//! Finds the events that packets meant, as a client would but without a world.

use foldhash::HashMap;

use super::catalogue::DescribedGame;
use crate::channel::{Messages, Packet};
use crate::insight::{Action, Event};
use crate::interest::Slot;
use crate::recording::{EntityLayout, Known, TypeLayout};
use crate::replication::{
    Body, Catalogue, Header, Identity, Message, Receiver, StateEvent, Subject, Visibility,
};
use crate::schema::{AnyId, Links, Role};
use crate::state::Delta;
use crate::transport::Disconnect;
use crate::wire::{BitReader, Malformed};

pub(super) struct Decoder {
    game: DescribedGame,
    receiver: Receiver,
    /// The type of each actor that has a copy. An unreliable call names only the actor.
    kinds: HashMap<AnyId, usize>,
    /// The same for the actors that the recorded client had by itself, in this update.
    known: HashMap<AnyId, usize>,
}

impl Decoder {
    pub(super) fn new(types: Vec<TypeLayout>, entities: EntityLayout) -> Result<Self, Malformed> {
        let (game, receiver) = (DescribedGame::new(types, entities)?, Receiver::default());
        Ok(Self { game, receiver, kinds: HashMap::default(), known: HashMap::default() })
    }

    pub(super) fn read_known(
        &mut self,
        Known { identity, placed }: Known,
    ) -> Result<(), Malformed> {
        if identity.kind >= self.game.type_count() {
            return Err(Malformed("an actor has an unknown type"));
        }
        self.known.insert(identity.id, identity.kind);
        if placed.is_empty() {
            return Ok(());
        }
        let (codec, mut reader) =
            (self.game.part_type(identity.kind).codec, BitReader::new(&placed));
        let row = Delta::from_default(codec).read_whole(codec.descriptor().all, &mut reader)?;
        self.receiver.note_placed(&self.game, identity, row)
    }

    pub(super) fn read_packet(
        &mut self,
        packet: &Packet,
        messages: Messages,
    ) -> Result<(), Disconnect> {
        self.game.diagnostics.server_tick = self.game.diagnostics.server_tick.max(packet.tick);
        self.receiver.read_packet(&mut self.game, packet, messages)?;
        self.receiver.observed_mut().clear();
        Ok(())
    }

    /// Comes after the packets of one update, and finds their calls and closes.
    pub(super) fn end_update(&mut self) -> Result<(), Malformed> {
        // A close can free an id that a waiting copy needs, hence the loop.
        loop {
            self.take_states();
            let mut closes = Vec::new();
            while let Some(message) = self.receiver.next_message(&self.game) {
                match message {
                    Message::Call { key, rpc, body, .. } => {
                        self.note_call(self.receiver.identity(key), rpc, &body)?;
                    }
                    Message::Close { key, .. } => closes.push(key),
                    Message::Level { epoch, .. } => self.receiver.follow_level(epoch),
                    _ => {}
                }
            }
            for (id, rpc, body) in self.receiver.take_unreliable_calls() {
                let kind = self.kinds.get(&id).or(self.known.get(&id));
                self.note_call(kind.map(|&kind| Identity { kind, id }), rpc, &body)?;
            }
            self.receiver.take_forwarded();
            self.known.clear();
            if closes.is_empty() {
                return Ok(());
            }
            for key in closes {
                if let Some(despawn) = self.receiver.despawn(key) {
                    self.kinds.remove(&despawn.identity.id);
                    self.subject(despawn.identity)
                        .note_close(self.game.diagnostics.server_tick, despawn.ending);
                }
            }
        }
    }

    fn take_states(&mut self) {
        for _ in 0..self.receiver.begin_states() {
            let key = match self.receiver.next_state(&self.game) {
                Some(StateEvent::State(key)) => key,
                Some(StateEvent::Spawn(spawn)) => {
                    let row = self.game.part_type(spawn.identity.kind).codec.default_row().clone();
                    let header =
                        Header { visibility: Visibility::blank(Role::None), links: Links::NONE };
                    self.receiver.begin(&spawn, Slot::default(), row, header);
                    self.kinds.insert(spawn.identity.id, spawn.identity.kind);
                    spawn.key
                }
                Some(StateEvent::Withheld(_)) | None => continue,
            };
            if let Some(identity) = self.receiver.identity(key) {
                self.receiver.advance(key, self.game.part_type(identity.kind).codec);
            }
        }
    }

    fn subject(&self, Identity { kind, id }: Identity) -> Subject<'_> {
        let (diagnostics, part) = (&self.game.diagnostics, self.game.part_type(kind));
        Subject { diagnostics, part, actor: id, client: None }
    }

    /// A call on an actor that the client lacked is no event.
    fn note_call(&self, actor: Option<Identity>, rpc: usize, body: &Body) -> Result<(), Malformed> {
        let Some(actor) = actor else { return Ok(()) };
        let mut reader = body.reader();
        let start = reader.position();
        let (name, arguments) = self.game.read_call(actor.kind, rpc, &mut reader)?;
        let (tick, bits) = (self.game.diagnostics.server_tick, reader.position() - start);
        self.subject(actor).note(tick, bits, Action::Call(name, arguments), true);
        Ok(())
    }

    pub(super) fn take_events(&mut self) -> impl Iterator<Item = Event> + use<> {
        self.game.diagnostics.take_events()
    }
}
