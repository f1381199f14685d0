//! The states that later updates may build on.

use std::collections::VecDeque;

use crate::replication::update::{
    Cursor, Frame, Identity, Known, State, Timing, View, read_update,
};
use crate::state::Row;
use crate::wire::{BitReader, Malformed};
use crate::world::{Subject, World};

/// Twice what an honest server can make a client keep.
const MAX_VERSIONS: usize = 512;

/// An actor's state as one update gave it.
pub(crate) struct Version {
    pub(crate) snapshot: Row,
    pub(crate) frame: Frame,
    pub(super) last_move: u64,
    pub(crate) tick: u64,
    pub(crate) timing: Timing,
}

/// Where an update stands among the packets.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// `None` for a parcel, which the server sends only when nothing else is in flight.
    pub(super) sequence: Option<u64>,
    /// The server knew the fate of every packet up to this one.
    pub(super) resolved: u64,
    /// No update to come will have less resolved than this.
    pub(super) horizon: u64,
    pub(super) tick: u64,
}

struct Kept {
    sequence: u64,
    tick: u64,
    last_move: u64,
    snapshot: Row,
    /// `None` if it is the history's.
    frame: Option<Box<Frame>>,
}

impl Kept {
    #[inline(always)]
    fn state<'a>(&'a self, usual: &'a Frame) -> State<'a> {
        let (Frame { view, links }, Self { last_move, tick, .. }) =
            (self.frame.as_deref().unwrap_or(usual), self);
        State { snapshot: &self.snapshot, view, links, last_move: *last_move, tick: *tick }
    }
}

/// The update that was last decoded.
pub(super) struct Decoded<'a> {
    pub(super) identity: Identity,
    pub(super) snapshot: &'a Row,
    pub(super) frame: &'a Frame,
    /// The frame differs from that of the update decoded before.
    pub(super) is_reframed: bool,
    last_move: u64,
    pub(super) tick: u64,
    pub(super) timing: Timing,
}

impl Decoded<'_> {
    pub(super) fn to_version(&self) -> Version {
        let Self { last_move, tick, timing, .. } = *self;
        let snapshot = self.snapshot.clone();
        Version { snapshot, frame: *self.frame, last_move, tick, timing }
    }
}

#[derive(Default)]
pub(super) struct History {
    /// In the order of their packets.
    versions: VecDeque<Kept>,
    /// With the frame of the update that was last decoded.
    subject: Option<(Identity, Frame)>,
}

impl History {
    /// Decodes an update. Its baselines are not named: they are the two newest states in packets
    /// that the server knew to have arrived.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        world: &World,
        arrival: &Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<Decoded<'_>, Malformed> {
        // The snapshot of a state that nothing can build on any more is written over.
        let mut spare = None;
        while self.versions.get(2).is_some_and(|third| third.sequence <= arrival.horizon) {
            spare = self.versions.pop_front().map(|kept| kept.snapshot);
        }
        let mut resolved = self.versions.len();
        while resolved > 0 && self.versions[resolved - 1].sequence > arrival.resolved {
            resolved -= 1;
        }
        let past = |back: usize| {
            Some(self.versions.get(resolved.wrapping_sub(back))?.state(&self.subject.as_ref()?.1))
        };
        let known = Known { base: past(1), older: past(2), tick_rate: world.tick_rate };
        let identity = match &self.subject {
            Some((identity, _)) if known.base.is_some() => *identity,
            subject => {
                let identity = cursor.read_identity(world.schema.kinds().len(), reader)?;
                if subject.as_ref().is_some_and(|(other, _)| *other != identity) {
                    return Err(Malformed("one handle names two actors"));
                }
                identity
            }
        };
        let kind = &*world.schema.kinds()[identity.kind];
        let mut snapshot = spare.unwrap_or_else(|| kind.codec.default_row().clone());
        let start = reader.position();
        let reading = read_update(kind, &mut snapshot, arrival.tick, &known, reader)?;
        if world.tap.is_on {
            let view = reading
                .frame
                .as_deref()
                .map(|frame| &frame.view)
                .or(known.base.map(|base| base.view));
            let (subject, state) = (
                Subject { kind, actor: identity.id, client: None },
                ((&snapshot).into(), view.map_or(0, View::carried)),
            );
            world.note_state(
                subject,
                state,
                &known.baselines(arrival.tick),
                known.base.is_none(),
                reader.position() - start,
            );
        }
        let frame = reading
            .frame
            .as_deref()
            .or_else(|| self.versions.get(resolved.wrapping_sub(1))?.frame.as_deref());
        let is_reframed = frame.copied().is_some_and(|frame| self.reframe(identity, frame));

        let last = self.versions.back().map_or(0, |last| last.sequence);
        let sequence = arrival.sequence.unwrap_or(last);
        let kept = Kept {
            sequence,
            tick: arrival.tick,
            last_move: reading.last_move,
            snapshot,
            frame: None,
        };
        let mut place = self.versions.len();
        if sequence >= last {
            self.versions.push_back(kept);
        } else {
            place = self.versions.partition_point(|other| other.sequence <= sequence);
            self.versions.insert(place, kept);
        }
        let Some((_, frame)) =
            self.subject.as_ref().filter(|_| self.versions.len() <= MAX_VERSIONS)
        else {
            return Err(Malformed("an actor has too many unacknowledged updates"));
        };
        let (snapshot, last_move) = (&self.versions[place].snapshot, reading.last_move);
        Ok(Decoded {
            identity,
            snapshot,
            frame,
            is_reframed,
            last_move,
            tick: arrival.tick,
            timing: reading.timing,
        })
    }

    /// Makes `frame` the history's, and says whether that is a change.
    fn reframe(&mut self, identity: Identity, frame: Frame) -> bool {
        let old = self.subject.replace((identity, frame)).map(|(_, old)| old);
        if let Some(old) = old.filter(|old| *old != frame) {
            self.versions
                .iter_mut()
                .for_each(|kept| _ = kept.frame.get_or_insert_with(|| Box::new(old)));
        }
        old != Some(frame)
    }

    pub(super) fn frame(&self) -> Option<&Frame> {
        self.subject.as_ref().map(|(_, frame)| frame)
    }
}
