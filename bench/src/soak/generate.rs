//! Makes a script from a seed.
//!
//! Each seed leaves out some kinds of step and favours others (swarm testing): faults that need
//! three particular steps close together are rare in an even mix.

use std::ops::Range;
use std::time::Duration;

use netrole::Role;

use super::script::*;
use crate::rng::Rng;

const STEPS: usize = 380;
const LEAST_BUDGET: u32 = 256;

struct Generator {
    rng: Rng,
    /// The names in use. With few, steps meet more often.
    names: Vec<Name>,
    /// The unit and the client of the step before, to which the next often returns.
    name: Name,
    client: ClientIndex,
}

type Kind = (usize, fn(&mut Generator) -> Step);

/// Each kind of step with its usual weight.
const KINDS: &[Kind] = &[
    (8, |g| Step::Join(g.client(), g.manner())),
    (6, |g| Step::Trouble(g.client(), g.trouble(), g.length())),
    (2, |g| Step::Abuse(MAX_CLIENTS - 1, g.abuse())),
    (3, |g| Step::Bandwidth(g.client(), g.pick([LEAST_BUDGET, 10_000, u32::MAX]))),
    (20, |g| Step::Member(g.client(), g.group(), g.flag())),
    (20, |g| Step::Viewers(g.client(), g.name(), g.sometimes(3, Generator::name))),
    (8, |g| Step::Play(g.client(), Play::WalkMs(g.pick([100, 800, 2500])))),
    (3, |g| Step::Play(g.client(), Play::FireMs(1000))),
    (8, |g| Step::Play(g.client(), Play::Count { padding: g.pick([0, 0, 0, 2000]) })),
    (4, |g| Step::Play(g.client(), Play::Shove)),
    (2, |g| Step::Play(g.client(), Play::SendFile(g.pick([0, 100, 40_000])))),
    (1, |g| Step::Play(g.client(), Play::CancelFile)),
    (40, Generator::spawn),
    (12, Generator::place),
    (3, |_| Step::ChangeLevel),
    (12, |g| Step::Edit(g.name(), Edit::Destroy)),
    (6, |g| Step::Edit(g.name(), Edit::TearOff)),
    (50, |g| Step::Edit(g.name(), Edit::Configure(g.setting()))),
    (9, |g| Step::Edit(g.name(), g.pick([Edit::Flush, Edit::Teleport, Edit::Face]))),
    (30, |g| Step::Edit(g.name(), Edit::Move(g.point()))),
    (30, |g| Step::Edit(g.name(), Edit::Write(g.pick([Field::Secret, Field::Plan])))),
    (15, |g| Step::Edit(g.name(), Edit::Write(Field::List(g.pick([0, 3, 3, 200, 1500, 5000]))))),
    (12, |g| Step::Edit(g.name(), Edit::Write(Field::Target(g.other())))),
    (3, |g| Step::Edit(g.name(), Edit::Write(Field::Tags))),
    (6, |g| Step::Edit(g.name(), Edit::Write(Field::Route(g.pick([0, 1, 1, 5, 400]))))),
    (12, |g| Step::Edit(g.name(), Edit::Write(g.pick([Field::Aim, Field::AimInTick])))),
    (10, |g| Step::Edit(g.name(), Edit::Write(Field::Sketch))),
    (25, |g| Step::Edit(g.name(), Edit::GiveTo(g.client()))),
    (12, |g| Step::Edit(g.name(), Edit::GiveToUnit(g.other()))),
    (5, |g| Step::Edit(g.name(), Edit::Disown)),
    (25, |g| Step::Edit(g.name(), Edit::Attach(g.other(), g.point()))),
    (8, |g| Step::Edit(g.name(), Edit::Detach)),
    (10, |g| Step::Edit(g.name(), Edit::Instigator(g.other()))),
    (15, |g| Step::Edit(g.name(), Edit::Group(g.group(), g.flag()))),
    (15, |g| Step::Edit(g.name(), Edit::Override(g.client(), g.sometimes(2, Generator::flag)))),
    (45, |g| Step::Call(g.name(), g.pick([Call::Shout, Call::Shout, Call::Ask, Call::Wave]))),
    (35, |g| Step::Input(g.name(), Input::Aim)),
    (4, |g| Step::Input(g.name(), Input::BadAim)),
    (10, |g| Step::Input(g.name(), Input::Retouch)),
    (25, |g| Step::Input(g.name(), g.pick([Input::Order, Input::Hint]))),
    (1, |g| Step::Input(g.name(), Input::Crash)),
    (25, |g| Step::Hide(g.name())),
    (3, |g| Step::Carry(g.name())),
    (5, |g| Step::Explain(g.name(), g.client())),
    (1, |g| Step::Panic(g.name())),
    (1, |g| Step::Local(g.client(), g.name(), Local::Panic)),
    (8, |g| Step::Local(g.client(), g.name(), Local::Destroy)),
    (5, |g| Step::Local(g.client(), g.name(), Local::Simulate(g.flag()))),
    (5, |g| Step::Alarm(g.name(), g.pick([0, 100, 1000]))),
    (2, |_| Step::CancelAlarm),
    (3, |g| Step::Call(g.name(), Call::LastWord)),
    (5, |g| Step::Play(g.client(), Play::Board(g.sometimes(2, Generator::name)))),
    (1, |g| Step::Profile(g.rng.one_in(3))),
    (2, |_| Step::Record),
    (2, |_| Step::StopRecording),
    (1, |_| Step::Sleep),
    (20, |g| Step::Edit(g.name(), Edit::Turn(g.pick([0, 1, 2, 3])))),
    (15, |g| Step::Edit(g.name(), Edit::Subscribe(g.client(), !g.rng.one_in(3)))),
    (12, |g| Step::Edit(g.name(), Edit::Write(Field::Loot))),
    (20, |g| Step::Create(g.prop())),
    (25, |g| Step::Handle(g.prop(), g.handling())),
    (35, |g| Step::Deal(g.deal())),
    (25, |g| Step::Lend(g.lendable(), (!g.rng.one_in(3)).then(|| g.client()))),
    (20, |g| Step::Scribble(g.scribble())),
    (45, |g| Step::Skate(g.client(), g.skate())),
    (4, |g| Step::Predict(g.client(), g.sometimes(2, Generator::prop), !g.rng.one_in(3))),
    (10, |g| Step::Refill(g.pick([3, 40, 100]))),
    (8, |g| Step::Pause(g.rng.one_in(3))),
    (4, |g| Step::TimeScale(g.pick([0.25, 1.0, 1.0, 2.5]))),
    (50, |g| Step::Landscape(g.chunk(), g.landscaping())),
    (30, |g| Step::Stream(g.client(), g.chunk(), g.streaming())),
    (6, |g| Step::Reload(g.client(), g.pick([Sort::Purse, Sort::Puck, Sort::Crate]))),
    (20, |g| Step::Edit(g.name(), Edit::Write(Field::Decoration(g.pick([0, 2, 2, 1500]))))),
    (6, |_| Step::Celebrate),
    (4, |_| Step::Save),
];

pub fn generate(seed: u64) -> (Setup, Vec<Step>) {
    let mut generator = Generator { rng: Rng::new(seed), names: Vec::new(), name: 0, client: 0 };
    let (spawned, placed) = generator.pick([(3, 1), (5, 2), (FIRST_KEY, NAMES - FIRST_KEY)]);
    generator.names = (0..spawned).chain(FIRST_KEY..FIRST_KEY + placed).collect();
    let setup = generator.setup(seed);
    let weights: Vec<_> =
        KINDS.iter().map(|(usual, _)| usual * generator.pick([0, 1, 1, 4])).collect();
    let mut steps = Vec::from(generator.joins());
    steps.extend((0..4).map(|_| generator.spawn()));
    for sort in [Sort::Purse, Sort::Parcel, Sort::Puck, Sort::Crate] {
        let indices = (0..PROPS_OF_A_SORT).filter(|_| !generator.rng.one_in(4));
        steps.extend(indices.map(|index| Step::Create(Prop(sort, index))));
    }
    steps.extend((0..CHUNKS).map(|index| Step::Landscape(index, Landscaping::Place(Some(0)))));
    steps.extend([generator.place(), Step::Viewers(0, generator.name(), None), Step::RunMs(700)]);
    let (steps_a_frame, steps_a_rest) = (generator.pick([2, 4, 9]), generator.pick([25, 80]));
    let has_restarts = generator.flag();
    for _ in 0..STEPS {
        let mut lot = generator.rng.below(weights.iter().sum());
        for (weight, (_, make)) in weights.iter().zip(KINDS) {
            if lot < *weight {
                steps.push(make(&mut generator));
                break;
            }
            lot -= weight;
        }
        if generator.rng.one_in(60) {
            steps.extend(generator.flurry());
        }
        if generator.rng.one_in(50) {
            steps.extend(generator.landslide());
        }
        if has_restarts && generator.rng.one_in(130) {
            let drain = Step::DrainMs(generator.pick([0, 300, 3000]));
            steps.push(generator.pick([Step::Restart, Step::Restart, drain]));
            steps.extend(generator.joins());
            steps.push(Step::RunMs(700));
        }
        if generator.rng.one_in(steps_a_rest) {
            steps.push(Step::Settle);
        } else if generator.rng.one_in(steps_a_frame) {
            steps.push(Step::RunMs(generator.pick([1, 1, 40, 40, 150, 700])));
        }
    }
    (setup, steps)
}

impl Generator {
    fn pick<T: Copy, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.rng.below(N)]
    }

    fn flag(&mut self) -> bool {
        self.rng.one_in(2)
    }

    fn sometimes<T>(&mut self, odds: usize, make: fn(&mut Self) -> T) -> Option<T> {
        self.rng.one_in(odds).then(|| make(self))
    }

    fn any_name(&mut self, range: Range<Name>) -> Name {
        self.rng.pick(self.names.iter().copied().filter(|name| range.contains(name))).unwrap()
    }

    fn name(&mut self) -> Name {
        if self.flag() {
            self.name = self.any_name(0..NAMES);
        }
        self.name
    }

    /// A second unit for a step. The next step may be about either.
    fn other(&mut self) -> Name {
        let other = self.any_name(0..NAMES);
        self.name = self.pick([self.name, other]);
        other
    }

    fn client(&mut self) -> ClientIndex {
        if self.flag() {
            self.client = self.rng.below(MAX_CLIENTS.into()) as ClientIndex;
        }
        self.client
    }

    fn group(&mut self) -> u8 {
        self.pick([1, 1, 2])
    }

    fn point(&mut self) -> [i8; 2] {
        [(); 2].map(|()| self.rng.below(70) as i8 - 35)
    }

    fn setup(&mut self, seed: u64) -> Setup {
        let tick_rate = self.pick([10, 20, 30, 30, 30, 60, 128]);
        let tick = Duration::from_nanos(1_000_000_000u64.div_ceil(tick_rate.into()));
        Setup {
            seed,
            tick_rate,
            send_rate: self.pick([1000, 1000, 20, 7]),
            first_tick: self.pick([0, 0, 1 << 40]),
            frame: self.pick([tick, tick, Duration::from_micros(16_667), ms(45)]),
            relevancy_timeout: self.pick([ms(0), ms(500), ms(500)]),
            resume_grace: self.pick([ms(8000), ms(8000), ms(8000), ms(20_000)]),
            has_sight_test: self.rng.one_in(4),
            has_priority_function: self.rng.one_in(4),
            is_parallel: self.rng.one_in(40),
            has_two_pages: self.rng.one_in(8),
            has_twin: self.rng.one_in(3),
            has_rink: self.flag(),
            has_pauses: self.flag(),
            has_old_clients: !self.rng.one_in(3),
        }
    }

    fn joins(&mut self) -> [Step; 3] {
        [0, 1, MAX_CLIENTS - 1].map(|client| Step::Join(client, self.manner()))
    }

    fn manner(&mut self) -> Manner {
        Manner {
            rtt_ms: self.pick([0, 120, 300]),
            quality: self.pick([Quality::Clean, Quality::Lossy, Quality::Terrible]),
            has_small_packets: self.rng.one_in(3),
            has_small_budget: self.rng.one_in(3),
            is_resumable: !self.rng.one_in(4),
            is_recorded: self.rng.one_in(12),
            is_deferred: self.rng.one_in(5),
            loading_ms: self.pick([0, 0, 300, 1500]),
            input_delay_ms: self.pick([0, 0, 0, 0, 0, 0, 60, 400]),
            max_rollback_ms: self.pick([750, 750, 200]),
            version: self.pick([1, 2, 3]),
            has_account: self.flag(),
        }
    }

    fn trouble(&mut self) -> Trouble {
        use Trouble::*;
        self.pick([
            Cut,
            CutDown,
            CutUp,
            CutWhileCalling,
            Frozen,
            Hidden,
            Congested,
            Stalling,
            Broken,
            Broken,
            Leaves,
            Kicked,
        ])
    }

    fn length(&mut self) -> Length {
        use Length::*;
        self.pick([Blink, Blink, WithinTimeout, WithinTimeout, WithinGrace, BeyondGrace])
    }

    fn abuse(&mut self) -> Abuse {
        use Abuse::*;
        let forge = ForgeId(self.name());
        match self.rng.below(40) {
            0 => Hoard,
            _ => self.pick([forge, forge, ClaimSpawns, ClaimSpawnsUnowned, FloodCalls]),
        }
    }

    fn spawn(&mut self) -> Step {
        self.name = self.any_name(0..FIRST_KEY);
        let name = self.name;
        let life = match self.rng.below(12) {
            0 => Life::Temporary,
            1 => Life::Optional,
            _ => Life::Lasting,
        };
        let birth = Birth {
            at: self.point(),
            life,
            owner: self.sometimes(4, Self::client),
            group: self.sometimes(6, Self::group),
            base: self.sometimes(6, Self::other),
            announces: self.rng.one_in(5),
            has_sketch: self.rng.one_in(4),
        };
        Step::Spawn(name, birth)
    }

    /// A new unit and an older one, tied together, called on and ended in any order within one tick.
    fn flurry(&mut self) -> Vec<Step> {
        let (old, spawn) = (self.name(), self.spawn());
        let Step::Spawn(new, _) = spawn else { return Vec::new() };
        let mut steps = vec![Step::Edit(new, Edit::Destroy), spawn];
        for _ in 0..7 {
            let (one, other) = self.pick([(new, old), (old, new)]);
            let (attach, client) = (Edit::Attach(other, self.point()), self.client());
            let tie = self.pick([attach, attach, Edit::GiveToUnit(other), Edit::GiveTo(client)]);
            let end = self.pick([
                Edit::TearOff,
                Edit::Destroy,
                Edit::Group(2, true),
                Edit::Override(client, Some(false)),
            ]);
            let call = Step::Call(one, Call::Shout);
            steps.push(self.pick([
                Step::Edit(one, tie),
                Step::Edit(one, tie),
                call,
                call,
                call,
                Step::Edit(one, end),
            ]));
        }
        steps
    }

    /// One chunk, unloaded and placed again on either side amid other changes, all within a few ticks.
    fn landslide(&mut self) -> Vec<Step> {
        let (chunk, client) = (self.chunk(), self.client());
        let mut steps = vec![Step::Landscape(chunk, Landscaping::Place(None))];
        for _ in 0..6 {
            let seed = self.pick([None, Some(0), Some(1)]);
            let on_the_server = [Landscaping::Unload, Landscaping::Place(seed)];
            let on_the_client = [Streaming::Unload, Streaming::Place(seed.unwrap_or(0))];
            match self.rng.below(6) {
                0 => steps.extend(on_the_server.map(|work| Step::Landscape(chunk, work))),
                1 => steps.extend(on_the_client.map(|work| Step::Stream(client, chunk, work))),
                2 => steps.push(Step::RunMs(self.pick([1, 40, 150]))),
                3 => steps.push(Step::Landscape(chunk, Landscaping::Rumble)),
                _ => steps.push(Step::Landscape(chunk, self.landscaping())),
            }
        }
        steps
    }

    fn chunk(&mut self) -> ChunkIndex {
        self.rng.below(CHUNKS.into()) as ChunkIndex
    }

    fn landscaping(&mut self) -> Landscaping {
        match self.rng.below(60) {
            0 => Landscaping::Destroy,
            1..8 => Landscaping::Unload,
            8..20 => Landscaping::Place(self.pick([None, Some(0), Some(1)])),
            20..27 => Landscaping::Rumble,
            27..33 => Landscaping::SendTogether,
            33..37 => Landscaping::GiveTo(self.client()),
            37..42 => Landscaping::Hide(self.client(), self.flag()),
            _ => Landscaping::Dig(self.pick([0, 1, 1, 30, 1000])),
        }
    }

    fn streaming(&mut self) -> Streaming {
        use Streaming::*;
        self.pick([Unload, Unload, Place(0), Place(0), Place(1), Sign])
    }

    fn place(&mut self) -> Step {
        self.name = self.any_name(FIRST_KEY..NAMES);
        Step::Place(self.name, self.sometimes(4, Self::point))
    }

    fn prop_of<const N: usize>(&mut self, sorts: [Sort; N]) -> Prop {
        Prop(self.pick(sorts), self.rng.below(PROPS_OF_A_SORT.into()) as u8)
    }

    fn prop(&mut self) -> Prop {
        self.prop_of([Sort::Purse, Sort::Purse, Sort::Parcel, Sort::Puck, Sort::Crate])
    }

    /// Mostly one that is, and few of those, so that they change hands often.
    fn lendable(&mut self) -> Prop {
        let sort = self.pick([Sort::Parcel, Sort::Parcel, Sort::Puck]);
        if self.rng.one_in(8) { self.prop() } else { Prop(sort, self.pick([PLACED_PROP, 1])) }
    }

    fn handling(&mut self) -> Handling {
        match self.rng.below(9) {
            0 => Handling::Destroy,
            1 => Handling::UpdateRate(self.pick([None, Some(2.0)])),
            2 => Handling::Dormant(self.flag()),
            3 => Handling::Attach(self.name()),
            4 => Handling::Bolt(self.flag()),
            5 => Handling::Stash,
            _ => Handling::Hide(self.client(), self.rng.one_in(3)),
        }
    }

    fn deal(&mut self) -> Deal {
        let [from, to] = [(); 2].map(|()| self.prop_of([Sort::Purse]).1);
        let broker = self.sometimes(3, |g| g.prop_of([Sort::Purse]).1);
        Deal {
            from,
            to,
            broker,
            padding: self.pick([0, 0, 0, 0, 200, 1500]),
            is_last: self.rng.one_in(8),
        }
    }

    fn scribble(&mut self) -> Scribble {
        use Scribble::*;
        self.pick([Valid, Valid, Valid, Valid, Invalid, Unasked])
    }

    fn skate(&mut self) -> Skate {
        let speed = self.pick([-4, -1, 2, 5]);
        match self.rng.below(8) {
            0 => Skate::Brace,
            1 => Skate::Kick(None, speed),
            2..5 => Skate::Kick(Some(self.prop_of([Sort::Puck, Sort::Crate])), speed),
            _ => Skate::SlideMs(self.pick([-1, 0, 1]), self.pick([100, 800, 2500])),
        }
    }

    fn setting(&mut self) -> Setting {
        let roles = [Role::None, Role::DumbProxy, Role::SimulatedProxy, Role::AutonomousProxy];
        match self.rng.below(11) {
            0 => Setting::AlwaysRelevant(self.flag()),
            1 => Setting::OwnerOnly(self.flag()),
            2 => Setting::Hidden(self.flag()),
            3 => Setting::BlocksPlayers(self.flag()),
            4 => Setting::AudibleRadius(self.pick([None, Some(15.2)])),
            5 => Setting::CullDistance(self.pick([None, None, Some(10.2), Some(55.2)])),
            6 => Setting::Dormant(self.flag()),
            7 => Setting::UpdateRate(self.pick([None, Some(2.0), Some(9.0)])),
            8 => Setting::Priority(self.pick([0.1, 5.0])),
            9 => Setting::RemoteRole(self.pick(roles)),
            _ => Setting::LifespanMs(self.pick([None, None, Some(1), Some(900)])),
        }
    }
}
