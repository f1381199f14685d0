//! A real server's process on loopback, which is killed, stopped and restarted.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use arcade::{Facts, Game, Rng, difference};
use netrole::Options;
use netrole::prelude::*;
use netrole_quic::Trust;
use survival::Survival;

const PATIENCE: Duration = Duration::from_secs(60);

fn survival(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_survival"));
    command.args(arguments).current_dir(folder).env_remove("DISPLAY");
    command
}

fn first_line(stream: &mut Option<impl Read>) -> String {
    BufReader::new(stream.as_mut().unwrap()).lines().next().unwrap().unwrap()
}

/// It is killed when it is dropped, and stops by itself if the test is killed first.
struct Process {
    child: Child,
    address: String,
    fingerprint: String,
}

impl Process {
    fn serve(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = survival(folder, &["serve", "127.0.0.1:0", "--seconds", "200"]);
        let mut child =
            command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let line = first_line(&mut child.stdout);
        let (_, rest) = line.split_once(" -- join ").unwrap();
        let (address, fingerprint) = rest.split_once(" --fingerprint ").unwrap();
        Self { child, address: address.to_owned(), fingerprint: fingerprint.to_owned() }
    }

    #[cfg(unix)]
    fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

struct Bots(Vec<Client>);

impl Bots {
    fn join(server: &Process) -> Self {
        let join = |name| {
            let trust = Trust::Pinned(server.fingerprint.parse().unwrap());
            let connection = netrole_quic::connect(&server.address, trust).unwrap();
            let config = ClientConfig::default().options(Options::new().with("name", name));
            let mut client = Client::new(&Survival::schema(), config, connection);
            Survival::prepare(&mut client);
            client
        };
        Self(["Ann", "Bob", "Cy"].map(join).into())
    }

    #[track_caller]
    fn run_until(&mut self, is_resting: bool, mut is_done: impl FnMut(&Self) -> bool) {
        let (start, mut last, mut rng) = (Instant::now(), Instant::now(), Rng::new(0));
        while !is_done(self) {
            assert!(start.elapsed() < PATIENCE, "the bags are {:?}", self.bags());
            std::thread::sleep(Duration::from_millis(10));
            let dt = std::mem::replace(&mut last, Instant::now()).elapsed();
            for client in &mut self.0 {
                client.update(dt);
                Survival::think(client, &mut rng, is_resting);
            }
        }
    }

    /// Plays until somebody has felled a tree, and rests until the server has done all that was asked.
    fn gather(&mut self) {
        self.run_until(false, |bots| {
            bots.bags().len() == 3 && bots.bags().concat().contains("Wood")
        });
        self.run_until(true, |bots| bots.0.iter().all(Client::is_flushed));
        let rested = self.0[0].server_time() + Duration::from_secs(1);
        self.run_until(true, |bots| bots.0[0].server_time() > rested);
    }

    fn bags(&self) -> Vec<String> {
        self.0.iter().flat_map(Survival::score).filter(|line| line.starts_with("bag")).collect()
    }

    fn agree_with(&self, world: &Facts) -> bool {
        self.0.iter().all(|client| difference(world, &Survival::facts(client.scene())).is_none())
    }
}

fn saved_world(folder: &Path) -> Facts {
    let file = File::open(folder.join("survival.save")).unwrap();
    Survival::facts(Server::restore(&Survival::schema(), Survival::config(), file).unwrap().scene())
}

/// Facts are named by ids, so this also checks that everybody has the same survivor and bag.
fn assert_bots_return(folder: &Path, world: &Facts, bags: &[String]) {
    let server = Process::serve(folder, &[]);
    Bots::join(&server).run_until(true, |bots| bots.bags() == bags && bots.agree_with(world));
}

#[test]
fn after_a_kill_bots_return_to_the_same_world_and_bags() {
    let folder = tempfile::tempdir().unwrap();
    let server = Process::serve(folder.path(), &["--save-every", "0.1"]);
    let mut bots = Bots::join(&server);
    bots.gather();
    bots.run_until(true, |bots| bots.agree_with(&saved_world(folder.path())));
    drop(server);
    assert_bots_return(folder.path(), &saved_world(folder.path()), &bots.bags());
}

#[test]
#[cfg(unix)]
fn sigterm_warns_the_players_and_then_saves_and_stops() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Process::serve(folder.path(), &["--save-every", "1000", "--notice", "100"]);
    let mut bots = Bots::join(&server);
    bots.gather();
    server.terminate();
    bots.run_until(true, |bots| bots.0.iter().all(|client| client.shutdown_warning().is_some()));
    assert!(bots.0[0].shutdown_warning().unwrap().time_left > PATIENCE);
    let join = ["join", &server.address, "--fingerprint", &server.fingerprint, "--headless"];
    let latecomer = survival(folder.path(), &join).output().unwrap();
    assert!(String::from_utf8(latecomer.stderr).unwrap().contains("shut down"));
    assert!(!bots.agree_with(&saved_world(folder.path())));

    server.terminate();
    bots.run_until(true, |bots| bots.0.iter().all(|client| !client.is_connected()));
    assert_eq!(bots.0[0].disconnect_reason().unwrap().cause(), netrole::Cause::Shutdown);
    assert!(server.child.wait().unwrap().success());
    let world = saved_world(folder.path());
    assert!(bots.agree_with(&world));
    assert_bots_return(folder.path(), &world, &bots.bags());
}

#[test]
fn a_save_that_is_in_use_or_damaged_is_an_error_and_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("survival.save");
    let complaint = || {
        let before = fs::read(&path).unwrap();
        let output =
            survival(folder.path(), &["serve", "127.0.0.1:0", "--seconds", "1"]).output().unwrap();
        assert!(!output.status.success() && fs::read(&path).unwrap() == before);
        String::from_utf8(output.stderr).unwrap()
    };
    let server = Process::serve(folder.path(), &["--save-every", "1000"]);
    assert!(complaint().contains("another server has it"));
    drop(server);

    let whole = fs::read(&path).unwrap();
    for length in [whole.len() / 2, 0] {
        fs::write(&path, &whole[..length]).unwrap();
        assert!(complaint().contains("move it away"));
    }
}

#[test]
fn a_save_with_more_than_the_game_knows_is_reported_and_copied_first() {
    #[derive(Actor, Default)]
    struct Relic;

    let folder = tempfile::tempdir().unwrap();
    let mut other_build = Server::new(&Survival::schema().with::<Relic>(), Survival::config());
    other_build.spawn(Relic);
    let mut file = Vec::new();
    other_build.save(&mut file).unwrap();
    fs::write(folder.path().join("survival.save"), &file).unwrap();

    let output =
        survival(folder.path(), &["serve", "127.0.0.1:0", "--seconds", "0.1"]).output().unwrap();
    assert!(output.status.success() && String::from_utf8(output.stderr).unwrap().contains("Relic"));
    assert_eq!(fs::read(folder.path().join("survival.save.old")).unwrap(), file);
}

#[test]
fn headless_bots_agree_with_the_server_and_save_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["--headless", "--seconds", "2", "--rtt", "100", "--loss", "0.05"];
    let output = survival(folder.path(), &arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(
        String::from_utf8(output.stdout).unwrap().ends_with("all 4 bots agree with the server\n")
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_client_can_join_as_an_earlier_version_but_not_as_a_later() {
    let folder = tempfile::tempdir().unwrap();
    let server = Process::serve(folder.path(), &[]);
    let [old, future] = ["1", "3"].map(|version| {
        let join = ["join", &server.address, "--fingerprint", &server.fingerprint, "--headless"];
        let options = ["--seconds", "4", "--game-version", version];
        survival(folder.path(), &join).args(options).output().unwrap()
    });
    // A current client's first pang comes after 3 s.
    assert!(String::from_utf8(old.stdout).unwrap().contains("hunger 0"));
    assert!(String::from_utf8(future.stderr).unwrap().contains("from 1 to 2"));
}

#[test]
fn prometheus_can_read_how_many_play() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Process::serve(folder.path(), &["--metrics", "127.0.0.1:0"]);
    let line = first_line(&mut server.child.stderr);
    let address = line.split('/').nth(2).unwrap();
    Bots::join(&server).run_until(true, |_| {
        let (mut stream, mut text) = (TcpStream::connect(address).unwrap(), String::new());
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut text).unwrap();
        text.contains("\nnetrole_clients{server=\"survival\"} 3\n")
    });
}
