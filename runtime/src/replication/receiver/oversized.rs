//! One copy's fields that are too large for a packet, and that travel apart from its updates.

use super::Body;
use crate::replication::Subject;
use crate::schema::{AnyId, FieldMask, read_subset};
use crate::state::{Baseline, Baselines, Delta, Row};
use crate::wire::Malformed;

/// Some of an object's fields, as they were in one tick.
#[derive(Clone)]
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

impl Undecoded {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.body.len()
    }
}

/// Takes `fields` from each of `kept`, and drops those left with none.
pub(super) fn drop_fields(kept: &mut Vec<Arrived>, fields: FieldMask) {
    kept.retain_mut(|left| {
        left.fields &= !fields;
        left.fields != 0
    });
}

pub(super) struct OversizedFields {
    kind: usize,
    newest: Option<Arrived>,
    /// A replay may reach a level actor's fields before the game has placed it.
    undecoded: Vec<Undecoded>,
    undecoded_bytes: usize,
}

impl OversizedFields {
    pub(super) fn new(kind: usize) -> Self {
        Self { kind, newest: None, undecoded: Vec::new(), undecoded_bytes: 0 }
    }

    pub(super) fn kind(&self) -> usize {
        self.kind
    }

    pub(super) fn newest(&self) -> Option<&Arrived> {
        self.newest.as_ref()
    }

    pub(super) fn push(&mut self, message: Undecoded) {
        self.undecoded_bytes += message.bytes();
        self.undecoded.push(message);
    }

    pub(super) fn undecoded_bytes(&self) -> usize {
        self.undecoded_bytes
    }

    /// Decodes all that it can. `placed` gives a level actor of this type as it was loaded. Returns
    /// the values that one message had and the next left out, oldest first.
    pub(super) fn decode<'a>(
        &mut self,
        subject: Subject,
        placed: impl Fn(AnyId) -> Option<&'a Row>,
    ) -> Result<Vec<Arrived>, Malformed> {
        let is_ready = |message: &Undecoded| message.placed.is_none_or(|id| placed(id).is_some());
        let ready = self.undecoded.iter().take_while(|message| is_ready(message)).count();
        self.undecoded_bytes -= self.undecoded[..ready].iter().map(Undecoded::bytes).sum::<usize>();
        let (codec, mut left_out) = (subject.part.codec, Vec::new());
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
                let bits = reader.position() - start;
                subject.diagnostics.compressed(body.ratio(), || {
                    subject.note_state(((&row).into(), fields), &from, false, bits);
                });
            }
            reader.finish()?;
            if let Some(old) = self.newest.replace(Arrived { row, fields, tick }) {
                // A field that is back supersedes its old value, so each is listed once at most.
                left_out.push(old);
                drop_fields(&mut left_out, fields);
            }
        }
        Ok(left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replication::tests::parts::{HEALTH, Health, Types};
    use crate::schema::write_subset;
    use crate::wire::BitWriter;

    /// A message that builds on a level actor, and takes none of its values.
    fn message(types: &Types, key: u32, fields: FieldMask) -> Undecoded {
        let (codec, mut bits) = (types.codec(HEALTH), BitWriter::default());
        write_subset(fields, codec.descriptor().all, &mut bits);
        write_subset(0, fields, &mut bits);
        let base = Some(Baseline { row: codec.default_row().into(), fields: 0, tick: 0 });
        let row = codec.row_of(&Health { points: 7, armour: 9 }, fields);
        Delta::new(codec, &Baselines { base, tick: 1, ..Baselines::default() }).write_whole(
            (&row).into(),
            fields,
            &mut bits,
        );
        Undecoded {
            tick: 1,
            placed: Some(AnyId::placed(0, key)),
            body: Body::new(bits.to_bytes(), 0),
        }
    }

    #[test]
    fn waiting_bytes_are_counted_and_values_that_a_message_leaves_out_are_returned() {
        let (types, mut fields) = (Types::default(), OversizedFields::new(HEALTH));
        let messages =
            [(0, 0b11), (1, 0b01), (1, 0b01)].map(|(key, mask)| message(&types, key, mask));
        let bytes = messages.each_ref().map(Undecoded::bytes);
        for message in messages {
            fields.push(message);
        }
        for (placed, waiting, left_out) in
            [(0, &bytes[..], &[][..]), (1, &bytes[1..], &[][..]), (2, &[][..], &[0b10][..])]
        {
            let (part, diagnostics) = (types.part_type(HEALTH), types.diagnostics());
            let subject = Subject { diagnostics, part, actor: AnyId::NOBODY, client: None };
            let row = types.codec(HEALTH).default_row();
            let left = fields.decode(subject, |id| (id.level_key() < placed).then_some(row));
            let left: Vec<_> = left.unwrap().into_iter().map(|left| left.fields).collect();
            assert_eq!((fields.undecoded_bytes(), &left[..]), (waiting.iter().sum(), left_out));
        }
    }
}
