//! One copy's fields that are too large for a packet, and that travel apart from its updates.

use super::Body;
use crate::replication::Subject;
use crate::schema::{AnyId, FieldMask, read_subset};
use crate::state::{Baseline, Baselines, Delta, Row};
use crate::wire::Malformed;

pub(super) struct Arrived {
    pub(super) row: Row,
    pub(super) fields: FieldMask,
    pub(super) tick: u64,
}

/// A message that has yet to be decoded.
pub(super) struct Undecoded {
    pub(super) tick: u64,
    /// The level actor on whose loaded values it builds.
    pub(super) placed: Option<AnyId>,
    pub(super) body: Body,
}

pub(super) struct OversizedFields {
    kind: usize,
    newest: Option<Arrived>,
    /// A replay may reach a level actor's fields before the game has placed it.
    undecoded: Vec<Undecoded>,
}

impl OversizedFields {
    pub(super) fn new(kind: usize) -> Self {
        Self { kind, newest: None, undecoded: Vec::new() }
    }

    pub(super) fn kind(&self) -> usize {
        self.kind
    }

    pub(super) fn newest(&self) -> Option<&Arrived> {
        self.newest.as_ref()
    }

    pub(super) fn push(&mut self, message: Undecoded) {
        self.undecoded.push(message);
    }

    pub(super) fn undecoded_bytes(&self) -> usize {
        self.undecoded.iter().map(|message| size_of::<Undecoded>() + message.body.len()).sum()
    }

    /// Decodes all that it can. `placed` gives a level actor of this type as it was loaded.
    pub(super) fn decode<'a>(
        &mut self,
        subject: Subject,
        placed: impl Fn(AnyId) -> Option<&'a Row>,
    ) -> Result<(), Malformed> {
        let is_ready = |message: &Undecoded| message.placed.is_none_or(|id| placed(id).is_some());
        let ready = self.undecoded.iter().take_while(|message| is_ready(message)).count();
        let codec = subject.part.codec;
        for Undecoded { tick, placed: id, body } in self.undecoded.drain(..ready) {
            let mut reader = body.reader();
            let (start, fields) =
                (reader.position(), read_subset(codec.descriptor().all, &mut reader)?);
            let mut loaded = None;
            let base = match id.and_then(&placed) {
                Some(row) => {
                    // A delta takes its base to have defaults in the fields that it lacks.
                    let (fields, base) = (
                        read_subset(fields, &mut reader)?,
                        loaded.insert(codec.default_row().clone()),
                    );
                    codec.copy(row, base, fields);
                    Some(Baseline { row: (&*base).into(), fields, tick: 0 })
                }
                None => self.newest.as_ref().map(|it| Baseline {
                    row: (&it.row).into(),
                    fields: it.fields,
                    tick: it.tick,
                }),
            };
            let from = Baselines { base, tick, ..Baselines::default() };
            let row = Delta::new(codec, &from).read_whole(fields, &mut reader)?;
            if subject.diagnostics.is_on {
                let subject = Subject { actor: id.unwrap_or(subject.actor), ..subject };
                subject.note_state(
                    ((&row).into(), fields),
                    &from,
                    false,
                    reader.position() - start,
                );
            }
            reader.finish()?;
            self.newest = Some(Arrived { row, fields, tick });
        }
        Ok(())
    }
}
