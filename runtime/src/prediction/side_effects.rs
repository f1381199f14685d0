//! What predicted code has changed in fields that no rollback restores.
//!
//! If the server does the same, it sends those fields. If it does not, it sends nothing, and the client
//! would be wrong for good. So they get the server's values back once it has had time to send them.

use std::collections::BTreeMap;

use crate::schema::{AnyId, Erased, FieldMask};
use crate::state::{Row, StructCodec};

/// What must happen before an actor's fields are put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The server reports the result of this actor's move.
    Move(AnyId, u64),
    /// The server has run the tick that this one of the client's stands for, or has long been silent.
    Lead(u64),
    /// The client reaches this tick.
    Tick(u64),
}

pub(crate) struct SideEffect {
    pub(crate) fields: FieldMask,
    /// The actor before the first of the changes.
    pub(crate) before: Row,
    wait: Wait,
}

/// Actors, each with some of its fields as they were when the running code first borrowed it.
type Borrows = BTreeMap<AnyId, (Row, FieldMask)>;

fn keep(borrows: &mut Borrows, id: AnyId, codec: &StructCodec, actor: &Erased, fields: FieldMask) {
    if fields != 0 {
        borrows.entry(id).or_insert_with(|| (codec.row_of(actor, fields), fields));
    }
}

#[derive(Default)]
pub(crate) struct SideEffects {
    /// The fields to watch.
    borrowed: Borrows,
    /// Fields that this client writes, which must not take a guess to the server.
    guarded: Borrows,
    changed: BTreeMap<AnyId, SideEffect>,
}

impl SideEffects {
    pub(crate) fn watch(
        &mut self,
        id: AnyId,
        codec: &StructCodec,
        actor: &Erased,
        fields: FieldMask,
    ) {
        keep(&mut self.borrowed, id, codec, actor, fields);
    }

    pub(crate) fn guard(
        &mut self,
        id: AnyId,
        codec: &StructCodec,
        actor: &Erased,
        fields: FieldMask,
    ) {
        keep(&mut self.guarded, id, codec, actor, fields);
    }

    pub(crate) fn take_guarded(&mut self) -> Borrows {
        std::mem::take(&mut self.guarded)
    }

    #[inline]
    pub(crate) fn is_watching(&self) -> bool {
        !self.borrowed.is_empty() || !self.guarded.is_empty()
    }

    /// For code that has returned. `changed` says in which fields an actor differs from a row.
    pub(crate) fn note(&mut self, wait: Wait, changed: impl Fn(AnyId, &Row) -> FieldMask) {
        for (id, (before, watched)) in std::mem::take(&mut self.borrowed) {
            if let fields @ 1.. = changed(id, &before) & watched {
                self.add(id, fields, before, wait);
            }
        }
    }

    /// For `fields` that are known to have changed. The first change sets the time, so that one in every tick is put
    /// right too.
    pub(crate) fn add(&mut self, id: AnyId, fields: FieldMask, before: Row, wait: Wait) {
        self.changed.entry(id).or_insert(SideEffect { fields, before, wait }).fields |= fields;
    }

    pub(crate) fn forget(&mut self, id: AnyId) {
        self.changed.remove(&id);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changed.is_empty()
    }

    /// Takes those whose wait has ended by `tick`. `next` may turn any other wait into one for a tick.
    pub(crate) fn take_due(
        &mut self,
        tick: u64,
        next: impl Fn(AnyId, Wait) -> Wait,
    ) -> Vec<(AnyId, SideEffect)> {
        let is_due = |id: &AnyId, effect: &mut SideEffect| {
            effect.wait = next(*id, effect.wait);
            matches!(effect.wait, Wait::Tick(due) if due <= tick)
        };
        self.changed.extract_if(.., is_due).collect()
    }
}
