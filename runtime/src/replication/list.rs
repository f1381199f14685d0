//! The list of updates that fills a packet: which handles follow, and who the new ones are.
//!
//! Handles go in *blocks* of 64. A block's mask says which of them have an update, and is coded
//! against the masks that the client is known to have, so the same movers cost one bit each time.

use super::{Catalogue, Destination, kinds};
use crate::interest::Handle;
use crate::schema::{AnyId, Dialect, Origin};
use crate::wire::{BitReader, BitWriter, Malformed};

/// The most objects that one client can hold.
pub(super) const MAX_HANDLES: usize = 1 << 22;
const MAX_BLOCKS: usize = MAX_HANDLES / 64;
const ID_GAP_ORDER: u32 = 3;

/// The most that comes before an update that is alone in its packet: a block, a mask, a type and an id.
#[inline]
pub(super) fn max_prefix_bits(game: &impl Catalogue) -> usize {
    28 + 20 + 16 + kinds::max_list_bits(game) + 76
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(super) fn ones(mut mask: u64) -> impl Iterator<Item = u32> + Clone {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// The handles of a block that are in `mask`.
#[inline(always)]
pub(super) fn handles_in(block: usize, mask: u64) -> impl Iterator<Item = Handle> {
    ones(mask).map(move |bit| block as Handle * 64 + bit)
}

/// A handle's block, and its bit in that.
#[inline(always)]
pub(super) fn locate(handle: Handle) -> (usize, u64) {
    (handle as usize / 64, 1 << (handle % 64))
}

/// A block's masks in the two newest acknowledged packets that had it, newest first. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct AckedMasks(pub(super) [u64; 2]);

impl AckedMasks {
    #[inline]
    pub(super) fn push(&mut self, mask: u64) {
        self.0 = [mask, self.0[0]];
    }

    /// What was sent twice is probably moving, and what was sent once is probably not.
    #[inline]
    pub(super) fn prediction(self) -> u64 {
        if self.0[1] == 0 { self.0[0] } else { self.0[0] & self.0[1] }
    }

    /// The Exp-Golomb order for the gaps between `count` positions in as much of the block as is in use.
    #[inline]
    fn order(self, count: u32) -> u32 {
        let span = u64::BITS - (self.0[0] | self.0[1] | 0xf).leading_zeros();
        (span / count).max(2).ilog2() - 1
    }
}

/// The bits at which a mask goes from zero to one, or back.
fn edges(mask: u64) -> u64 {
    mask ^ mask << 1
}

/// What an update names when the client has no state to build on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub(crate) kind: usize,
    pub(crate) id: AnyId,
}

/// Codes the blocks and identities of one list, each against the one before.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    next_block: usize,
    last_id: u64,
    /// The type of the last entity.
    last_entity: Option<usize>,
}

impl Cursor {
    /// Blocks go in ascending order, and `mask` is not zero.
    #[inline]
    pub(super) fn write_block(
        &mut self,
        block: usize,
        mask: u64,
        acked: AckedMasks,
        writer: &mut BitWriter,
    ) {
        let gap = block - std::mem::replace(&mut self.next_block, block + 1);
        let toggles = mask ^ acked.prediction();
        // The two commonest cases, with the bits that they have below.
        if gap == 0 && toggles == 0 {
            return writer.write(0b11, 2);
        } else if gap == 0 && toggles & (toggles - 1) == 0 {
            writer.write(0b1101, 4);
            return writer.write_golomb(toggles.trailing_zeros().into(), acked.order(1));
        }
        writer.write_golomb(gap as u64, 0);
        if writer.flag(toggles == 0) {
            return;
        }
        // The shortest of three lists: what differs from the prediction, the mask, or its edges.
        let lists = [toggles, mask, edges(mask)];
        let is_single = toggles.is_power_of_two();
        let counts = if is_single { [1, 2, 2] } else { lists.map(u64::count_ones) };
        let choice = if writer.flag(counts[0] <= counts[1].min(counts[2])) {
            0
        } else if writer.flag(counts[1] <= counts[2]) {
            1
        } else {
            2
        };
        writer.write_golomb((counts[choice] - 1).into(), 0);
        let (order, mut next) = (acked.order(counts[choice]), 0);
        for bit in ones(lists[choice]) {
            writer.write_golomb((bit - next).into(), order);
            next = bit + 1;
        }
    }

    /// The list needs no end mark: each block has a set bit, and a packet's padding has none.
    #[inline]
    pub(super) fn read_block(
        &mut self,
        reader: &mut BitReader,
    ) -> Result<Option<usize>, Malformed> {
        if reader.finish().is_ok() {
            return Ok(None);
        }
        self.next_block += reader.read_up_to(MAX_BLOCKS, 0)? + 1;
        if self.next_block > MAX_BLOCKS {
            return Err(Malformed("there are too many actors"));
        }
        Ok(Some(self.next_block - 1))
    }

    /// Comes after [`Self::read_block`].
    #[inline]
    pub(super) fn read_mask(acked: AckedMasks, reader: &mut BitReader) -> Result<u64, Malformed> {
        let mut mask = acked.prediction();
        if !reader.flag()? {
            let are_toggles = reader.flag()?;
            let are_edges = !are_toggles && !reader.flag()?;
            if !are_toggles {
                mask = 0;
            }
            let count = reader.read_up_to(63, 0)? as u32 + 1;
            let (order, mut next) = (acked.order(count), 0);
            for _ in 0..count {
                let bit = next + reader.read_up_to(63, order)? as u32;
                let toggled = if are_edges { u64::MAX } else { 1 }.checked_shl(bit);
                mask ^= toggled.ok_or(Malformed("a handle lies beyond its block"))?;
                next = bit + 1;
            }
        }
        if mask == 0 { Err(Malformed("a block has no updates")) } else { Ok(mask) }
    }

    pub(super) fn write_identity(
        &mut self,
        identity: Identity,
        numbering @ (game, _): (&impl Catalogue, Option<&Dialect>),
        writer: &mut BitWriter,
    ) {
        let Identity { kind, .. } = identity;
        writer.write_choice(kinds::number(numbering, kind), kinds::count(numbering));
        if kind >= game.type_count() && !writer.flag(self.last_entity.replace(kind) == Some(kind)) {
            kinds::write_components(game, kind, writer);
        }
        let last_id = std::mem::replace(&mut self.last_id, identity.id.0);
        writer.write_signed(identity.id.0.wrapping_sub(last_id).cast_signed(), ID_GAP_ORDER);
    }

    pub(super) fn read_identity(
        &mut self,
        game: &mut impl Destination,
        reader: &mut BitReader,
    ) -> Result<Identity, Malformed> {
        let mut kind = reader.read_choice(kinds::count((game, None)))?;
        if kind == game.type_count() {
            kind = match reader.flag()? {
                true => {
                    self.last_entity.ok_or(Malformed("an entity is like one that has not come"))?
                }
                false => *self.last_entity.insert(kinds::read_components(game, kind, reader)?),
            };
        } else {
            kinds::check_actor_type(game, kind)?;
        }
        self.last_id = self.last_id.wrapping_add_signed(reader.read_signed(ID_GAP_ORDER)?);
        match AnyId::from_bits(self.last_id) {
            id if id.origin() == Origin::Client => Err(Malformed("an actor has a client's id")),
            id => Ok(Identity { kind, id }),
        }
    }
}

/// Reads the handles of protocol 1, for its replays: each after its gap from the last. In a run of
/// consecutive handles, a routine update has no gap, and its own first bit says that it is next.
#[derive(Default)]
pub(super) struct GapList {
    next_handle: Handle,
    is_in_run: bool,
}

impl GapList {
    pub(super) fn read_handle(
        &mut self,
        reader: &mut BitReader,
    ) -> Result<Option<Handle>, Malformed> {
        if reader.finish().is_ok() {
            return Ok(None);
        }
        let is_implied = self.is_in_run && !reader.skip_if_zero()?;
        let gap = if is_implied { 0 } else { reader.read_up_to(MAX_HANDLES, 0)? as Handle };
        (self.next_handle, self.is_in_run) = (self.next_handle + gap + 1, gap == 0);
        if self.next_handle as usize > MAX_HANDLES {
            return Err(Malformed("there are too many actors"));
        }
        Ok(Some(self.next_handle - 1))
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    /// The bits that a mask takes, with its block's gap.
    fn round_trip(block: usize, mask: u64, acked: [u64; 2]) -> usize {
        let (mut writer, acked) = (BitWriter::default(), AckedMasks(acked));
        Cursor::default().write_block(block, mask, acked, &mut writer);
        let (bytes, mut cursor) = (writer.to_bytes(), Cursor::default());
        let mut reader = BitReader::new(&bytes);
        assert_eq!(cursor.read_block(&mut reader), Ok(Some(block)));
        assert_eq!(Cursor::read_mask(acked, &mut reader), Ok(mask));
        assert_eq!(cursor.read_block(&mut reader), Ok(None));
        writer.len_bits()
    }

    #[test]
    fn any_mask_comes_back_whatever_was_acknowledged() {
        let mut random = Pcg32::new(1, 1);
        for _ in 0..5000 {
            let mut mask = || match random.next_u32() % 4 {
                0 => random.next_u64(),
                1 => random.next_u64() & random.next_u64() & random.next_u64(),
                2 => u64::MAX << (random.next_u32() % 64) >> (random.next_u32() % 64),
                _ => 0,
            };
            round_trip(7, mask().max(1), [mask(), mask()]);
        }
    }

    #[test]
    fn the_same_movers_cost_a_bit_and_a_passing_change_is_paid_for_once() {
        let movers = 0x8040_0210_0804_1002;
        assert_eq!(round_trip(0, movers, [movers, movers]), 2);
        assert_eq!(round_trip(0, movers | 4, [movers, movers]), 10);
        assert_eq!(round_trip(0, movers, [movers | 4, movers]), 2);
        assert_eq!(round_trip(0, u64::MAX, [0, 0]), 7);
    }

    #[test]
    fn a_single_update_has_room_for_its_prefix() {
        for acked in [0, 1, 1 << 63, u64::MAX] {
            for bit in 0..64 {
                assert!(round_trip(MAX_BLOCKS - 1, 1 << bit, [acked; 2]) <= 28 + 20);
            }
        }
    }
}
