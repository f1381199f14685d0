//! A game as data: its settings and a list of steps. Any list is a valid game, so that a failing
//! one can be cut down.

use std::time::Duration;

use netrole::Role;

/// Which unit a step is about. Those from [`FIRST_KEY`] on are level actors, with that key.
pub type Name = u8;
pub const FIRST_KEY: Name = 10;
pub const NAMES: Name = 14;

/// Which client a step is about. One that leaves frees its index for another.
pub type ClientIndex = u8;
pub const MAX_CLIENTS: ClientIndex = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Purse,
    Parcel,
    /// This and the next are only in games with a rink.
    Puck,
    Crate,
}

/// Which of the other actors a step is about. That with the index [`PLACED_PROP`] is a level actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prop(pub Sort, pub u8);
pub const PLACED_PROP: u8 = 0;
pub const PROPS_OF_A_SORT: u8 = 4;

/// Which of the level's chunks a step is about.
pub type ChunkIndex = u8;
pub const CHUNKS: ChunkIndex = 2;

pub const TIMEOUT: Duration = Duration::from_secs(6);
pub const MAX_CALLS_PER_SECOND: u32 = 200;

pub const fn ms(milliseconds: u16) -> Duration {
    Duration::from_millis(milliseconds as u64)
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// For the simulator's losses and delays.
    pub seed: u64,
    pub tick_rate: u32,
    pub send_rate: u32,
    pub first_tick: u64,
    pub frame: Duration,
    pub relevancy_timeout: Duration,
    pub resume_grace: Duration,
    pub has_sight_test: bool,
    pub has_priority_function: bool,
    pub is_parallel: bool,
    /// Idle actors fill most of the sender's first page, so that the game's lie on both sides of its end.
    pub has_two_pages: bool,
    /// The game is played again with other secrets, and must send the guests the same bytes.
    pub has_twin: bool,
    /// The schema has predicted types, so every client is on the server's timeline.
    pub has_rink: bool,
    pub has_pauses: bool,
    /// Otherwise all have the current version, whatever their manners say.
    pub has_old_clients: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Quality {
    /// Neither loss nor jitter, so what its client draws can be known.
    Clean,
    Lossy,
    Terrible,
}

#[derive(Clone, Copy, Debug)]
pub struct Manner {
    pub rtt_ms: u16,
    pub quality: Quality,
    pub has_small_packets: bool,
    pub has_small_budget: bool,
    pub is_resumable: bool,
    pub is_recorded: bool,
    /// The game mode defers its admission for a moment.
    pub is_deferred: bool,
    pub loading_ms: u16,
    /// Any puts the client on the server's timeline.
    pub input_delay_ms: u16,
    pub max_rollback_ms: u16,
    pub version: u32,
    /// It logs in to the account of its index.
    pub has_account: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Cut,
    CutDown,
    CutUp,
    /// A cut during which the client goes on calling, within the limit.
    CutWhileCalling,
    Frozen,
    /// The client updates ten times a second, as in a hidden tab.
    Hidden,
    Congested,
    /// The link holds packets back for most of each second, and then delivers them quickly.
    Stalling,
    Broken,
    Leaves,
    Kicked,
}

/// How long a trouble lasts, beside the timeout and the grace for resuming.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    Blink,
    WithinTimeout,
    WithinGrace,
    BeyondGrace,
}

/// What a modified client does, all of it within the protocol.
#[derive(Clone, Copy, Debug)]
pub enum Abuse {
    /// Passes a unit's id as a keg's.
    ForgeId(Name),
    /// Runs fast, and claims 64 spawns in each move.
    ClaimSpawns,
    /// The same, on a pawn that is no longer its own.
    ClaimSpawnsUnowned,
    FloodCalls,
    /// Sends a value that is small on the wire and large in memory.
    Hoard,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    Lasting,
    Temporary,
    Optional,
}

#[derive(Clone, Copy, Debug)]
pub struct Birth {
    pub at: [i8; 2],
    pub life: Life,
    pub owner: Option<ClientIndex>,
    pub group: Option<u8>,
    pub base: Option<Name>,
    /// Its `begin_play` multicasts.
    pub announces: bool,
    pub has_sketch: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Setting {
    AlwaysRelevant(bool),
    OwnerOnly(bool),
    Hidden(bool),
    BlocksPlayers(bool),
    AudibleRadius(Option<f32>),
    CullDistance(Option<f32>),
    Dormant(bool),
    UpdateRate(Option<f32>),
    Priority(f32),
    RemoteRole(Role),
    LifespanMs(Option<u16>),
}

#[derive(Clone, Copy, Debug)]
pub enum Field {
    Secret,
    Plan,
    Loot,
    List(u16),
    Target(Name),
    Tags,
    /// Keeps the newest hops, and adds so many.
    Route(u16),
    /// The server writes the owner's large fields.
    Sketch,
    /// What versions differ in, with so many more banners.
    Decoration(u16),
    /// The server overrules the owner, between updates or in a tick.
    Aim,
    AimInTick,
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Shout,
    Ask,
    Wave,
    /// From inside the unit: defers a shout, and destroys the unit.
    LastWord,
}

/// What the server's game does to one unit.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Destroy,
    TearOff,
    Configure(Setting),
    Flush,
    Teleport,
    Face,
    Move([i8; 2]),
    /// To so many right angles.
    Turn(u8),
    Write(Field),
    GiveTo(ClientIndex),
    GiveToUnit(Name),
    Disown,
    Attach(Name, [i8; 2]),
    Detach,
    Instigator(Name),
    Group(u8, bool),
    Override(ClientIndex, Option<bool>),
    Subscribe(ClientIndex, bool),
}

/// What a client does to a unit that it takes for its own.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    Aim,
    /// A write that the validator turns down.
    BadAim,
    /// A write to fields that may be large.
    Retouch,
    Order,
    Hint,
    /// Makes the server panic.
    Crash,
}

/// What a client does to a copy on its own machine.
#[derive(Clone, Copy, Debug)]
pub enum Local {
    Destroy,
    Simulate(bool),
    /// A timer of the copy panics.
    Panic,
}

/// What happens to a client's pawn.
#[derive(Clone, Copy, Debug)]
pub enum Play {
    WalkMs(u16),
    /// Its moves say from now on that it stands on this unit.
    Board(Option<Name>),
    FireMs(u16),
    Count {
        padding: u16,
    },
    Shove,
    SendFile(u16),
    CancelFile,
}

/// What the server's game does to one prop.
#[derive(Clone, Copy, Debug)]
pub enum Handling {
    Destroy,
    Hide(ClientIndex, bool),
    UpdateRate(Option<f32>),
    Dormant(bool),
    Attach(Name),
    /// The server refuses kicks, which clients cannot know.
    Bolt(bool),
    /// A spawned purse is saved alone, destroyed and loaded.
    Stash,
}

/// A change to two or three purses, which are sent together.
#[derive(Clone, Copy, Debug)]
pub struct Deal {
    pub from: u8,
    pub to: u8,
    /// A third, which deals with both.
    pub broker: Option<u8>,
    /// The bytes that it adds to a field of the second.
    pub padding: u16,
    /// The first is destroyed in the same tick.
    pub is_last: bool,
}

/// How clients write to what can be lent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scribble {
    Valid,
    /// The validator turns it down.
    Invalid,
    /// Also those who do not hold it, and also to the server's own field.
    Unasked,
}

/// What a client does with its slider.
#[derive(Clone, Copy, Debug)]
pub enum Skate {
    /// Holds the stick so, for so long.
    SlideMs(i8, u16),
    Brace,
    /// Gives a puck, a crate or else a new pebble this speed.
    Kick(Option<Prop>, i8),
}

/// What the server does with a chunk.
#[derive(Clone, Copy, Debug)]
pub enum Landscaping {
    /// From a seed, or else as it was when it was unloaded.
    Place(Option<u8>),
    Unload,
    Destroy,
    /// So many cells.
    Dig(u16),
    /// With all the others.
    SendTogether,
    Rumble,
    GiveTo(ClientIndex),
    Hide(ClientIndex, bool),
}

/// What a client does with a chunk.
#[derive(Clone, Copy, Debug)]
pub enum Streaming {
    /// From a seed.
    Place(u8),
    Unload,
    /// Writes to it, if it is the owner.
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The steps between two of these fall in one tick.
    RunMs(u16),
    /// Comes to rest, and compares every client with the model.
    Settle,
    /// Every machine sleeps for an hour.
    Sleep,
    Join(ClientIndex, Manner),
    Trouble(ClientIndex, Trouble, Length),
    Abuse(ClientIndex, Abuse),
    Bandwidth(ClientIndex, u32),
    Member(ClientIndex, u8, bool),
    Viewers(ClientIndex, Name, Option<Name>),
    Play(ClientIndex, Play),
    Spawn(Name, Birth),
    /// With a saved position, the server's values are not those that clients load.
    Place(Name, Option<[i8; 2]>),
    ChangeLevel,
    Edit(Name, Edit),
    Call(Name, Call),
    Input(Name, Input),
    Local(ClientIndex, Name, Local),
    /// A timer on the server, in so many milliseconds.
    Alarm(Name, u16),
    CancelAlarm,
    /// Changes a unit's vault and a purse's lining, and has the insider look through the unit,
    /// differently in a twin.
    Hide(Name),
    /// Attaches the insider's backpack.
    Carry(Name),
    Explain(Name, ClientIndex),
    Profile(bool),
    /// A timer of the unit panics on the server.
    Panic(Name),
    Record,
    StopRecording,
    Create(Prop),
    Handle(Prop, Handling),
    Deal(Deal),
    /// To nobody takes it back.
    Lend(Prop, Option<ClientIndex>),
    Scribble(Scribble),
    Skate(ClientIndex, Skate),
    /// A client names a prop, or else every pawn, as predicted or not.
    Predict(ClientIndex, Option<Prop>, bool),
    /// Gives the hourglass sand for so many ticks.
    Refill(u8),
    Pause(bool),
    TimeScale(f32),
    Landscape(ChunkIndex, Landscaping),
    Stream(ClientIndex, ChunkIndex, Streaming),
    /// A client unloads the level's own prop of this sort, and at once places it again.
    Reload(ClientIndex, Sort),
    /// Multicasts that only some versions have.
    Celebrate,
    /// The world is saved and restored beside the game, which goes on.
    Save,
    /// The server is killed just after a save, and another goes on from that without the clients.
    Restart,
    /// The server drains with so much notice, and restarts when it is drained.
    DrainMs(u16),
}
