//! Lines that scroll, above a status line and an input line that stay put.
//!
//! Without a terminal it reads and writes plain lines, so that it works in a pipe.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use crossterm::cursor::{MoveToColumn, MoveUp};
use crossterm::event::{self, Event};
use crossterm::style::{Print, Stylize};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{execute, queue};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::editor::Editor;

const PROMPT: &str = "> ";

/// Spells out whatever would control a terminal, break a line or reverse the text.
pub fn harmless(text: &str) -> String {
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// As many characters as fit in `columns`.
fn fitting(chars: impl Iterator<Item = char>, mut columns: usize) -> impl Iterator<Item = char> {
    chars.take_while(move |c| {
        columns.checked_sub(c.width().unwrap_or(0)).map(|left| columns = left).is_some()
    })
}

pub struct Terminal {
    /// Lines from a pipe, where there is no terminal.
    pipe: Option<Receiver<String>>,
    editor: Editor,
    /// The status, the input and the cursor's column, while they are on the screen.
    drawn: Option<(String, String, usize)>,
    pub has_ended: bool,
}

impl Terminal {
    pub fn open() -> io::Result<Self> {
        let mut this =
            Self { pipe: None, editor: Editor::default(), drawn: None, has_ended: false };
        if io::stdin().is_terminal() && io::stdout().is_terminal() {
            terminal::enable_raw_mode()?;
        } else {
            let (sender, lines) = mpsc::sync_channel(1);
            std::thread::spawn(move || {
                let mut lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
                lines.try_for_each(|line| {
                    sender.send(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned())
                })
            });
            this.pipe = Some(lines);
        }
        Ok(this)
    }

    pub fn is_interactive(&self) -> bool {
        self.pipe.is_none()
    }

    pub fn draft(&self) -> String {
        self.editor.text()
    }

    /// The next line that was entered, without waiting.
    pub fn read(&mut self) -> io::Result<Option<String>> {
        if let Some(pipe) = &self.pipe {
            let line = pipe.try_recv();
            self.has_ended = line == Err(TryRecvError::Disconnected);
            return Ok(line.ok());
        }
        while event::poll(Duration::ZERO)? {
            if let Event::Key(key) = event::read()?
                && !key.is_release()
                && let Some(line) = self.editor.press(key)
            {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn erase(&mut self) -> io::Result<()> {
        match self.drawn.take() {
            Some(_) => {
                execute!(io::stdout(), MoveUp(1), MoveToColumn(0), Clear(ClearType::FromCursorDown))
            }
            None => Ok(()),
        }
    }

    pub fn print(&mut self, line: &str) -> io::Result<()> {
        self.erase()?;
        write!(
            io::stdout(),
            "{}{}",
            harmless(line),
            if self.pipe.is_some() { "\n" } else { "\r\n" }
        )
    }

    pub fn draw(&mut self, status: &str) -> io::Result<()> {
        if self.pipe.is_some() {
            return Ok(());
        }
        // Neither line may wrap, or erasing them would miss.
        let columns = usize::from(terminal::size()?.0).saturating_sub(1);
        let status: String = fitting(harmless(status).chars(), columns).collect();
        let before: Vec<_> = fitting(
            harmless(&self.editor.before_cursor).chars().rev(),
            columns.saturating_sub(PROMPT.len()),
        )
        .collect();
        let mut input: String = PROMPT.chars().chain(before.into_iter().rev()).collect();
        let cursor = input.width();
        input.extend(fitting(
            harmless(&self.editor.after_cursor).chars(),
            columns.saturating_sub(cursor),
        ));
        let wanted = (status, input, cursor);
        if self.drawn.as_ref() != Some(&wanted) {
            self.erase()?;
            queue!(
                io::stdout(),
                Print(wanted.0.as_str().reverse()),
                Print("\r\n"),
                Print(&wanted.1)
            )?;
            execute!(io::stdout(), MoveToColumn(cursor as u16))?;
            self.drawn = Some(wanted);
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // The terminal may be gone, and then there is nothing to restore.
        let _ = self.erase();
        let _ = terminal::disable_raw_mode();
    }
}
