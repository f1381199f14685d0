//! The controller's rules, on a model of a link without the rest of the channel.

use std::collections::VecDeque;

use super::{Congestion, Demand, InFlight};

const TICK: f64 = 0.02;
const ROUND_TRIP: f64 = 0.06;
const WANTED: f64 = 50_000.0;
const FLOOR: f64 = 3000.0;
const CEILING: f64 = 250_000.0;
const WIDE: f64 = 1_000_000.0;

struct Packet {
    sent_at: f64,
    bytes: usize,
    acked_at: f64,
    is_kept: bool,
}

/// A game that sends a packet in each tick through a queue that drains at `capacity`.
struct Model {
    congestion: Congestion,
    now: f64,
    ticks: u32,
    capacity: f64,
    round_trip: f64,
    /// The peer acknowledges once in so many ticks.
    frame_ticks: u32,
    /// So many of every ten packets are lost.
    lost_in_ten: u32,
    busy_until: f64,
    flight: VecDeque<Packet>,
    acked_at: f64,
    send_rate: f64,
    limit: Option<f64>,
}

impl Model {
    /// After three seconds on a wide link.
    fn new() -> Self {
        let mut model = Self {
            congestion: Congestion::default(),
            now: 0.0,
            ticks: 0,
            capacity: WIDE,
            round_trip: ROUND_TRIP,
            frame_ticks: 1,
            lost_in_ten: 0,
            busy_until: 0.0,
            flight: VecDeque::new(),
            acked_at: 0.0,
            send_rate: WANTED,
            limit: None,
        };
        model.run(3.0);
        model
    }

    fn acknowledge(&mut self) {
        let arrived = self.flight.iter().take_while(|packet| packet.acked_at <= self.now).count();
        let Some(last) = self.flight.range(..arrived).rposition(|packet| packet.is_kept) else {
            return;
        };
        let Packet { sent_at, acked_at, .. } = self.flight[last];
        for packet in self.flight.drain(..=last) {
            self.congestion.note_delivery(packet.sent_at, packet.bytes, packet.is_kept);
        }
        self.congestion.note_round_trip(sent_at, acked_at - sent_at, self.now - acked_at);
        self.acked_at = self.now;
    }

    /// Returns the rate at which it sent.
    fn tick(&mut self) -> f64 {
        self.ticks += 1;
        self.now += TICK;
        if self.ticks.is_multiple_of(self.frame_ticks) {
            self.acknowledge();
        }
        let flight = self.flight.front().map_or(InFlight::default(), |oldest| InFlight {
            oldest: self.now - oldest.sent_at,
            silence: self.now - oldest.sent_at.max(self.acked_at),
            bytes: self.flight.iter().map(|packet| packet.bytes).sum(),
        });
        let demand = Demand { send_rate: self.send_rate, floor: FLOOR, ceiling: CEILING };
        self.limit = self.congestion.revise(self.now, TICK, flight, demand);

        let rate = self.limit.unwrap_or(CEILING).min(WANTED);
        self.send_rate += (rate - self.send_rate) * TICK;
        self.busy_until = self.busy_until.max(self.now) + rate * TICK / self.capacity;
        self.flight.push_back(Packet {
            sent_at: self.now,
            bytes: (rate * TICK) as usize,
            acked_at: self.busy_until + self.round_trip,
            is_kept: self.ticks % 10 >= self.lost_in_ten,
        });
        rate
    }

    /// Returns the mean rate, as a share of what the game wants.
    fn run(&mut self, seconds: f64) -> f64 {
        let ticks = (seconds / TICK).round();
        (0..ticks as u32).map(|_| self.tick()).sum::<f64>() / ticks / WANTED
    }

    /// Runs while the link holds everything back, and returns the same.
    fn stall(&mut self, seconds: f64) -> f64 {
        self.busy_until = self.busy_until.max(self.now) + seconds;
        self.run(seconds)
    }

    /// Shows the controller a link that drains its backlogs quickly.
    fn recover_from_stalls(&mut self) {
        for _ in 0..3 {
            self.stall(0.5);
            self.run(3.0);
        }
    }

    fn queue(&self) -> f64 {
        self.busy_until - self.now
    }
}

#[test]
fn a_clear_link_has_no_limit() {
    assert_eq!(Model::new().limit, None);
}

#[test]
fn a_standing_queue_brings_the_rate_to_the_capacity_until_the_link_widens() {
    let mut model = Model::new();
    model.capacity = WANTED / 2.0;
    model.run(2.0);
    let share = model.run(10.0);
    assert!((0.4..0.52).contains(&share) && model.queue() < 0.2, "{share} {}", model.queue());
    model.capacity = WIDE;
    model.run(2.5);
    assert_eq!(model.limit, None);
}

#[test]
fn a_first_stall_drops_to_the_floor_and_leaves_no_lasting_cut() {
    let mut model = Model::new();
    assert!(model.stall(2.0) < 0.2);
    assert!(model.congestion.is_stalled() && model.limit == Some(FLOOR));
    model.run(0.3);
    assert!(!model.congestion.is_stalled());
    assert_eq!(model.run(1.0), 1.0);
}

#[test]
fn a_link_that_drained_quickly_gets_the_full_rate_through_a_stall() {
    let mut model = Model::new();
    model.recover_from_stalls();
    assert_eq!([model.stall(1.5), model.run(2.0)], [1.0; 2]);
}

#[test]
fn the_stall_window_holds_three_seconds_of_the_game_at_most() {
    let mut model = Model::new();
    model.recover_from_stalls();
    let seconds_sent = 8.0 * model.stall(8.0);
    assert!(seconds_sent < 3.0 + 4.0 * FLOOR / WANTED, "{seconds_sent}");
    assert_eq!(model.limit, Some(FLOOR));
}

#[test]
fn a_link_that_drained_slowly_gets_no_stall_window() {
    let mut model = Model::new();
    model.capacity = 1.1 * WANTED;
    model.recover_from_stalls();
    assert!(model.stall(2.0) < 0.2);
}

#[test]
fn a_quick_drain_is_forgotten_in_time() {
    let mut model = Model::new();
    model.recover_from_stalls();
    model.run(125.0);
    assert!(model.stall(2.0) < 0.2);
}

#[test]
fn a_link_that_stays_narrow_is_cut_and_loses_its_stall_window() {
    let mut model = Model::new();
    model.recover_from_stalls();
    model.capacity = WANTED / 2.0;
    model.run(6.0);
    assert!(model.queue() < 0.2, "{}", model.queue());
    model.capacity = WIDE;
    model.run(4.0);
    assert!(model.stall(2.0) < 0.2);
}

#[test]
fn a_backlog_that_takes_long_to_drain_does_not_become_the_base() {
    let mut model = Model::new();
    model.recover_from_stalls();
    model.stall(4.0);
    model.capacity = WANTED / 4.0;
    model.busy_until += 12.0;
    model.run(35.0);
    for _ in 0..20 {
        model.run(1.0);
        assert!(model.queue() < 0.3, "{} at {}", model.queue(), model.now);
    }
}

#[test]
fn the_end_of_a_long_stall_is_not_taken_for_jitter() {
    let mut model = Model::new();
    model.stall(4.0);
    model.run(0.2);
    let tolerance = model.congestion.path.tolerance();
    assert!(tolerance < 0.1, "{tolerance}");
}

#[test]
fn a_longer_route_becomes_the_base() {
    let mut model = Model::new();
    model.round_trip = 0.3;
    model.run(5.0);
    assert_eq!(model.run(5.0), 1.0);
}

#[test]
fn random_loss_sets_no_limit_that_the_game_feels() {
    let mut model = Model::new();
    model.lost_in_ten = 5;
    model.run(5.0);
    assert!(model.run(10.0) > 0.95);
}

#[test]
fn long_frames_at_the_peer_are_no_congestion() {
    for frame_ticks in [5, 10, 25, 50] {
        let mut model = Model::new();
        model.frame_ticks = frame_ticks;
        model.run(3.0);
        assert_eq!(model.run(20.0), 1.0, "frames of {frame_ticks} ticks");
    }
}

#[test]
fn a_new_connection_forgets_the_old_one() {
    let mut model = Model::new();
    model.capacity = WANTED / 4.0;
    model.run(3.0);
    assert!(model.limit.is_some());
    model.congestion.reset(model.now);
    model.tick();
    assert_eq!(model.limit, None);
}

#[test]
fn files_speed_up_only_while_they_use_their_rate_and_wait_for_overdue_packets() {
    let mut model = Model::new();
    let rate_after_a_second = |model: &mut Model, is_spent| {
        let mut rate = 0.0;
        for _ in 0..50 {
            model.tick();
            rate = model.congestion.revise_files(model.now, is_spent, WIDE);
        }
        rate
    };
    let opening = rate_after_a_second(&mut model, false);
    assert_eq!(rate_after_a_second(&mut model, false), opening);
    assert!(rate_after_a_second(&mut model, true) > 2.0 * opening);
    model.stall(0.3);
    assert_eq!(model.congestion.revise_files(model.now, true, WIDE), 0.0);
}

#[test]
fn files_take_the_first_cut() {
    let mut model = Model::new();
    let opening = model.congestion.revise_files(model.now, false, WIDE);
    model.round_trip += 0.1;
    assert_eq!(model.run(0.4), 1.0);
    model.congestion.pause_files();
    assert!(model.run(0.1) < 1.0);
    model.congestion.revise_files(model.now, false, WIDE);
    assert!(model.congestion.files.active_rate() < opening);
}
