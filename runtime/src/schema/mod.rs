//! What an actor type is made of, as data: its fields, their conditions and its settings.

mod descriptor;
mod dialect;
#[cfg(feature = "bevy019")]
mod entity;
mod export;
mod field;
mod id;
mod links;
mod mask;
mod pose;
mod renumbering;
mod role;
mod settings;
mod stamps;
mod vector;

#[cfg(feature = "bevy019")]
pub use entity::{EntityMap, Mapping};
pub use export::{ExportedSchema, ParseSchemaError, SaveRisk, SchemaDifference};
pub use field::{Access, Conversions, FieldOptions, is_vector};
pub use id::{AnyId, ClientId, Id};
pub use pose::Orientation;
pub use role::{Net, NetMode, Role};
pub use settings::Settings;
pub use vector::Vector;

pub(crate) use descriptor::{Descriptor, fingerprint};
pub(crate) use dialect::Dialect;
pub(crate) use export::{AN_ACTOR, Note};
pub(crate) use id::{MAX_PREDICTED_SPAWNS, Origin};
pub(crate) use links::Links;
pub(crate) use mask::{FieldMask, MAX_FIELDS, bit, fields_of, read_subset, write_subset};
pub(crate) use pose::{Pose, Quaternion};
pub(crate) use renumbering::Renumbering;
pub(crate) use role::AskedGroups;
pub(crate) use stamps::FieldStamps;
pub(crate) use vector::{MAX_EXTRAPOLATION, Motion, Point, distance_squared, moved};

/// A value of the game's, whose type only generated code knows.
pub(crate) type Erased = dyn std::any::Any + Send + Sync;
