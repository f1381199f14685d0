//! Holds reliable messages in the order of sending, each until its object is ready for it.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::copies::{Copies, CopyKey};
use super::copy::ObjectCopy;
use crate::replication::message::{Down, Ending, Need, inflate};
use crate::schema::AnyId;
use crate::wire::{BitReader, Malformed};

/// The part of a message that is decoded when it is acted on.
pub(crate) struct Body {
    bytes: Vec<u8>,
    position: usize,
    /// The part of its size that it took on the wire.
    ratio: f64,
}

impl Body {
    pub(super) fn new(bytes: Vec<u8>, position: usize) -> Self {
        Self { bytes, position, ratio: 1.0 }
    }

    /// Reads a reliable message's header with its stream's `clock`, and unpacks the rest if need be.
    pub(super) fn split(bytes: Vec<u8>, clock: &mut u64) -> Result<(Down, Self), Malformed> {
        let mut reader = BitReader::new(&bytes);
        let (header, position) = (Down::read(clock, &mut reader)?, reader.position());
        if !Down::is_compressed(&bytes) {
            return Ok((header, Self::new(bytes, position)));
        }
        let (packed_bits, bytes) = (reader.remaining_bits(), inflate(&mut reader)?);
        let ratio = packed_bits as f64 / (bytes.len() * 8) as f64;
        Ok((header, Self { bytes, position: 0, ratio }))
    }

    pub(super) fn ratio(&self) -> f64 {
        self.ratio
    }

    /// What is left of it from a [reader](Self::reader)'s position.
    pub(super) fn rest_from(self, position: usize) -> Self {
        Self { position, ..self }
    }

    pub(crate) fn reader(&self) -> BitReader<'_> {
        BitReader::resume(&self.bytes, self.position)
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }
}

/// A reliable message from the server.
pub(crate) enum Message {
    Call {
        key: CopyKey,
        rpc: usize,
        request: Option<u64>,
        body: Body,
    },
    /// The server's values of `from = owner` fields.
    Correct {
        key: CopyKey,
        /// When the server had them. Protocol 1 did not say.
        tick: Option<u64>,
        body: Body,
    },
    /// No body is a refusal.
    Answer {
        request: u64,
        body: Option<Body>,
    },
    /// To be given to [`Receiver::despawn`](super::Receiver::despawn).
    Close {
        key: CopyKey,
        ticks_to_live: Option<u64>,
    },
    Level {
        epoch: u32,
        name: String,
    },
    LevelActorDestroyed(AnyId),
    /// The same for a member of a set, whose close is the next message.
    MemberDestroyed(AnyId),
    /// In a replay: the recorded client has unloaded the level actor.
    Unloaded(AnyId),
    /// Predicted spawns that will not come: `first`, and for each bit `n` of `later` the one `n + 1`
    /// places after it.
    Refused {
        first: AnyId,
        later: u64,
    },
    /// It only holds up the later messages until the sets of its tick are complete. They have so many members.
    Together {
        tick: u64,
        members: usize,
    },
}

impl Message {
    fn size_bytes(&self) -> usize {
        let held = match self {
            Self::Call { body, .. }
            | Self::Correct { body, .. }
            | Self::Answer { body: Some(body), .. } => body.len(),
            Self::Close { .. } => size_of::<ObjectCopy>(),
            Self::Level { name, .. } => name.len(),
            Self::Together { members, .. } => members * size_of::<Vec<CopyKey>>(),
            _ => 0,
        };
        size_of::<(Self, Need)>() + held
    }

    /// The copy that it is to run on.
    pub(super) fn target(&self) -> Option<CopyKey> {
        if let Self::Call { key, .. } | Self::Correct { key, .. } = self {
            Some(*key)
        } else {
            None
        }
    }
}

#[derive(Default)]
pub(super) struct ReliableQueue {
    messages: VecDeque<(Message, Need)>,
    bytes: usize,
    /// How many messages at the front [`Self::take_unrelated_closes`] has looked at, and how many of
    /// those are for each copy.
    examined: usize,
    targets: HashMap<CopyKey, usize>,
}

/// The copy that a message is waiting for.
fn blocker((message, need): &(Message, Need), copies: &Copies) -> Option<CopyKey> {
    let key = match *message {
        // What is left to the client must first exist there.
        Message::Close { key, .. } if copies[key].ending().is_some_and(Ending::is_kept) => key,
        _ => message.target()?,
    };
    (!copies[key].satisfies(*need)).then_some(key)
}

impl ReliableQueue {
    pub(super) fn push(&mut self, message: Message, need: Need) {
        self.bytes += message.size_bytes();
        self.messages.push_back((message, need));
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// The copy that the first message is waiting for.
    pub(super) fn blocker(&self, copies: &Copies) -> Option<CopyKey> {
        blocker(self.messages.front()?, copies)
    }

    /// Whether a copy's close is waiting, with none for `other` before it.
    pub(super) fn closes_first(&self, copy: CopyKey, other: CopyKey) -> bool {
        let first = self.messages.iter().find_map(|(message, _)| match *message {
            Message::Close { key, .. } if key == copy || key == other => Some(key),
            _ => None,
        });
        first == Some(copy)
    }

    /// The copies whose closes are waiting.
    pub(super) fn closing(&self) -> impl Iterator<Item = CopyKey> {
        self.messages.iter().filter_map(|(message, _)| match *message {
            Message::Close { key, .. } => Some(key),
            _ => None,
        })
    }

    pub(super) fn front(&self) -> Option<&Message> {
        self.messages.front().map(|(message, _)| message)
    }

    #[inline]
    pub(super) fn pop(&mut self, copies: &Copies) -> Option<Message> {
        blocker(self.messages.front()?, copies).is_none().then(|| self.pop_unready())?
    }

    /// The first message, whether or not its object is ready for it.
    pub(super) fn pop_unready(&mut self) -> Option<Message> {
        let (message, _) = self.messages.pop_front()?;
        self.bytes -= message.size_bytes();
        if self.examined > 0 {
            self.examined -= 1;
            if let Some(key) = message.target()
                && let Some(count) = self.targets.get_mut(&key)
            {
                *count -= 1;
                if *count == 0 {
                    self.targets.remove(&key);
                }
            }
        }
        Some(message)
    }

    /// Takes, out of turn, the closes of copies on which no earlier message is to run, unless they are held.
    pub(super) fn take_unrelated_closes(
        &mut self,
        copies: &Copies,
        is_held: impl Fn(CopyKey) -> bool,
    ) -> Vec<Message> {
        let mut closes = Vec::new();
        for entry in self.messages.split_off(self.examined) {
            let is_unrelated = matches!(entry.0, Message::Close { key, .. } if !self.targets.contains_key(&key) && !is_held(key));
            if is_unrelated && blocker(&entry, copies).is_none() {
                self.bytes -= entry.0.size_bytes();
                closes.push(entry.0);
                continue;
            }
            if let Some(key) = entry.0.target() {
                *self.targets.entry(key).or_default() += 1;
            }
            self.messages.push_back(entry);
        }
        self.examined = self.messages.len();
        closes
    }

    /// Takes, out of turn, the closes of these copies each with the destruction that comes just before a
    /// level actor's. Those on which a message is still to run keep their turn.
    pub(super) fn take_endings(&mut self, keys: Vec<CopyKey>, copies: &Copies) -> Vec<Message> {
        let is_gone = |key: &CopyKey| copies[*key].ending() == Some(Ending::Gone);
        let mut keys: HashSet<_> = keys.into_iter().filter(is_gone).collect();
        if keys.is_empty() {
            return Vec::new();
        }
        let mut called = HashSet::default();
        for key in self.messages.iter().filter_map(|(message, _)| message.target()) {
            keys.remove(&key);
            called.extend(copies[key].identity().map(|identity| identity.id));
        }
        let mut endings = Vec::new();
        for entry in std::mem::take(self).messages {
            // A call on an earlier stay of a level actor must also run before its destruction.
            let ends_a_callee = matches!(self.messages.back(),
                Some((Message::MemberDestroyed(id), _)) if called.contains(id));
            match entry {
                (close @ Message::Close { key, .. }, _)
                    if keys.contains(&key) && !ends_a_callee =>
                {
                    let is_its = |(message, _): &mut (Message, Need)| {
                        matches!(message, Message::MemberDestroyed(_))
                    };
                    if let Some((destruction, _)) = self.messages.pop_back_if(is_its) {
                        self.bytes -= destruction.size_bytes();
                        endings.push(destruction);
                    }
                    endings.push(close);
                }
                (message, need) => self.push(message, need),
            }
        }
        endings
    }
}
