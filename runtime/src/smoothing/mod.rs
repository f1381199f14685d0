//! Values between the ticks at which they are known. It knows nothing of worlds or packets.

mod blend;
mod converted;
mod entity;
mod interpolate;
mod round;
mod samples;
mod track;

pub use blend::{Blend, Overlay, Projection};
pub use converted::{Converted, Unconverted};
pub use interpolate::Interpolate;
pub use round::{between_angles, between_directions, between_rotations};

pub(crate) use entity::{EntityTrack, NewTrack, Viewed, new_track};
pub(crate) use samples::{Attachment, MAX_SAMPLES, Sample, Samples};
pub(crate) use track::{AnyTrack, GLIDE, Moment, Track};
