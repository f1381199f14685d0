//! Tests of the shooter's page, as a player meets it.

mod game;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use netrole::transport::Path;
use netrole::{Cause, ConnectionEvent};

use crate::devtools::Tab;
use crate::{Arguments, Test, until};
use game::{Game, Network, await_status};

pub const TESTS: &[Test] = &[
    ("the shooter converges over WebTransport", |_| play(Network::Open, Path::WebTransport)),
    ("the shooter converges over WebSocket", |_| play(Network::NoWebTransport, Path::WebSocket)),
    ("the shooter falls back when the UDP port is closed", |_| {
        play(Network::UdpClosed, Path::WebSocket)
    }),
    ("the shooter falls back when UDP is dropped", |_| play(Network::UdpDropped, Path::WebSocket)),
    ("a hidden tab stays connected", hidden),
    ("a frozen tab resumes over WebTransport", |_| frozen(Network::Open)),
    ("a frozen tab resumes over WebSocket", |_| frozen(Network::NoWebTransport)),
    ("the page says when it is refused or unsupported", statuses),
    ("`serve --web` has a browser and a native player in one match", command_line),
];

/// The server's `timeout` where a test waits for it.
const SHORT_TIMEOUT: Duration = Duration::from_secs(3);

fn play(network: Network, expected: Path) -> Result<()> {
    let mut game = Game::join(network, None)?;
    ensure!(game.paths()? == [expected; 2], "it is on {:?}", game.paths()?);
    game.check_input()?;
    game.set_bots_playing(true);
    game.tab.set_left_button(true)?;
    for key in ["KeyW", "KeyD", "KeyS", "KeyA"] {
        game.tab.set_key(key, true)?;
        std::thread::sleep(Duration::from_secs(1));
        game.tab.set_key(key, false)?;
    }
    game.tab.screenshot(&format!("{network:?}"))?;
    game.tab.set_left_button(false)?;
    game.converge()?;
    ensure!(game.events().is_empty(), "the server saw {:?}", game.events());

    game.tab.close()?;
    let event = until("the server to miss the page", || Ok(game.events().pop()))?;
    let has_left =
        matches!(&event, ConnectionEvent::Left(_, reason) if reason.cause() == Cause::Left);
    ensure!(has_left, "closing the tab gave {event:?}");
    Ok(())
}

fn hidden(arguments: &Arguments) -> Result<()> {
    let mut game = Game::join(Network::Open, Some(SHORT_TIMEOUT))?;
    game.set_bots_playing(true);
    game.tab.set_key("KeyD", true)?;
    game.tab.hide()?;
    until("the tab to be hidden", || {
        Ok((game.tab.evaluate("document.hidden")? == true).then_some(()))
    })?;
    let mut memory = Vec::new();
    for _ in 0..2 {
        std::thread::sleep(Duration::from_secs(arguments.hidden_seconds) / 2);
        memory.push(
            game.tab.evaluate("wasm_memory.buffer.byteLength")?.as_u64().context("no memory")?,
        );
    }
    println!("        bytes of wasm memory, halfway and at the end: {memory:?}");
    ensure!(memory[1] <= memory[0] + (256 << 10), "its memory grew");
    // It can only converge if it is updated, and has let go of the key.
    game.converge()?;
    ensure!(game.tab.evaluate("document.hidden")? == true, "the tab was shown");
    game.tab.show()?;
    game.check_input()?;
    ensure!(game.events().is_empty(), "the server saw {:?}", game.events());
    Ok(())
}

fn frozen(network: Network) -> Result<()> {
    let mut game = Game::join(network, Some(SHORT_TIMEOUT))?;
    game.set_bots_playing(true);
    game.tab.hide()?;
    game.tab.set_frozen(true)?;
    let event = until("the server to time out", || Ok(game.events().pop()))?;
    ensure!(matches!(event, ConnectionEvent::Interrupted(..)), "freezing gave {event:?}");
    std::thread::sleep(Duration::from_secs(2));
    game.tab.set_frozen(false)?;
    game.tab.show()?;
    until("the resume", || {
        Ok(matches!(game.events().pop(), Some(ConnectionEvent::Resumed(_))).then_some(()))
    })?;
    game.converge()?;
    let said = game.tab.evaluate("statuses")?.to_string();
    let has_said_all =
        ["Loading", "Connecting", "Reconnecting"].iter().all(|word| said.contains(word));
    ensure!(has_said_all, "the page said {said}");
    game.kick("<b>no</b> camping")?;
    await_status(&mut game.tab, "kicked: <b>no</b> camping")
}

fn statuses(_: &Arguments) -> Result<()> {
    let mut game = Game::join(Network::Open, None)?;
    let url = game.url();
    game.tab.navigate(&format!("{url}?name=a name that is too long"))?;
    await_status(&mut game.tab, "The server refused you: a name is")?;
    game.tab.screenshot("refused")?;
    for (script, status) in [
        ("delete window.WebAssembly", "not supported: it has no WebAssembly"),
        ("HTMLCanvasElement.prototype.getContext = () => null", "not supported: it has no WebGL"),
        ("window.fetch = () => Promise.reject('offline')", "could not be loaded: offline"),
    ] {
        await_status(&mut Tab::open(&url, script)?, status)?;
    }
    Ok(())
}

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn command_line(_: &Arguments) -> Result<()> {
    let shooter = std::env::current_exe()?.with_file_name("shooter");
    let mut serve = Command::new(&shooter);
    serve.args(["serve", "127.0.0.1:0", "--web", "--seconds", "120"]).stdout(Stdio::piped());
    let mut server = Running(serve.spawn().context("build the shooter first")?);
    let mut lines = BufReader::new(server.0.stdout.take().context("no pipe")?).lines();
    let mut line_after = |start: &str| -> Result<String> {
        let line = lines.next().context("it printed too little")??;
        Ok(line.split_once(start).with_context(|| format!("it printed {line}"))?.1.to_owned())
    };
    let (join, url) = (line_after(" -- ")?, line_after("or open: ")?);

    let mut tab = Tab::open(&format!("{url}?name=Browser"), "")?;
    until("the page to join", || {
        Ok(tab.evaluate("inspect().includes('Pawn')")?.as_bool().filter(|has| *has))
    })?;
    let mut native = Command::new(&shooter);
    let output = native
        .args(join.split(' '))
        .args(["--headless", "--seconds", "2", "--name", "Native"])
        .output()?;
    let score = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success() && score.contains("Browser"),
        "the native player said {output:?}"
    );
    Ok(())
}
