//! A type of object as both ends of replication see it, and the events that they log about one.

use super::Ending;
use crate::insight::{Action, Diagnostics, Event, FieldChange};
use crate::schema::{AnyId, ClientId, Descriptor, FieldMask, bit};
use crate::state::{Baselines, ComponentIndex, Delta, RowCodec, RowRef};
use crate::wire::Value;

#[derive(Clone, Copy)]
pub(crate) struct PartType<'a> {
    pub(crate) name: &'a str,
    pub(crate) codec: &'a RowCodec,
    /// Its owner makes moves on it, and so is told which of them a state includes.
    pub(crate) has_moves: bool,
}

/// What both ends need to know of a game.
pub(crate) trait Catalogue {
    /// How many types of actor the schema has.
    fn type_count(&self) -> usize;

    /// How many types of component it has.
    fn component_count(&self) -> usize {
        0
    }

    /// Those for which an entity's type has room, in ascending order.
    fn components_of(&self, _kind: usize) -> &[ComponentIndex] {
        &[]
    }
    fn part_type(&self, kind: usize) -> PartType<'_>;
    fn diagnostics(&self) -> &Diagnostics;
}

/// Whom an event is about, and who is at the other end: `None` on a client.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) diagnostics: &'a Diagnostics,
    pub(crate) part: PartType<'a>,
    pub(crate) actor: AnyId,
    pub(crate) client: Option<ClientId>,
}

impl Subject<'_> {
    pub(crate) fn note(self, tick: u64, bits: usize, action: Action, is_received: bool) {
        let Self { actor, client, .. } = self;
        let type_name = self.part.name.to_owned();
        let event = Event { tick, client, actor, type_name, bits: bits as u64, action };
        self.diagnostics.note(event, is_received);
    }

    /// A state of `bits` in all that has `fields`. It is a spawn if `is_first`.
    #[cold]
    pub(super) fn note_state(
        self,
        (row, fields): (RowRef, FieldMask),
        from: &Baselines,
        is_first: bool,
        bits: usize,
    ) {
        let codec = self.part.codec;
        let Descriptor { names, absences, .. } = codec.descriptor();
        let change = |name: &str, bits: usize, show: &dyn Fn() -> Value| FieldChange {
            name: name.to_owned(),
            bits: bits as u64,
            value: if self.diagnostics.wants_values { show() } else { Value::Nothing },
        };
        let (mut changes, mut absence_bits) =
            (Vec::new(), (is_first && *absences != 0).then_some(0));
        for (field, bits) in Delta::new(codec, from).measure(row, fields) {
            match absences & bit(field) {
                0 => changes.push(change(&names[field], bits, &|| codec.show(row, field))),
                _ => *absence_bits.get_or_insert(0) += bits,
            }
        }
        changes.extend(
            absence_bits.map(|bits| change("components", bits, &|| show_components(codec, row))),
        );
        let action = if is_first { Action::Spawn(changes) } else { Action::Update(changes) };
        self.note(from.tick, bits, action, self.client.is_none());
    }

    /// An entity whose handle is replaced lives on, so that is no event.
    pub(crate) fn note_close(self, tick: u64, ending: Ending) {
        if self.diagnostics.is_on && !matches!(ending, Ending::Replaced { .. }) {
            self.note(tick, 0, Action::Close, self.client.is_none());
        }
    }
}

/// The names of the components that an entity has.
fn show_components(codec: &RowCodec, row: RowRef) -> Value {
    let Descriptor { names, components, absences, .. } = codec.descriptor();
    let fields = (0..names.len()).filter(|field| absences & bit(*field) != 0);
    let absent = fields.fold(0, |all, field| match codec.show(row, field) {
        Value::Unsigned(places) => all | places,
        _ => all,
    });
    let present = components.iter().enumerate().filter(|(place, _)| absent >> place & 1 == 0);
    Value::List(present.map(|(_, name)| Value::Text(name.clone())).collect())
}
