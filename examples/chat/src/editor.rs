//! The line that is being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Default)]
pub struct Editor {
    pub before_cursor: String,
    pub after_cursor: String,
}

impl Editor {
    pub fn text(&self) -> String {
        format!("{}{}", self.before_cursor, self.after_cursor)
    }

    /// Returns the line if the key ended it.
    pub fn press(&mut self, key: KeyEvent) -> Option<String> {
        let Self { before_cursor: before, after_cursor: after } = self;
        let take_next = |after: &mut String| (!after.is_empty()).then(|| after.remove(0));
        // Windows reports AltGr as Control with Alt.
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL)
            && !key.modifiers.contains(KeyModifiers::ALT);
        match (key.code, is_control) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => {
                return Some(std::mem::take(self).text());
            }
            (KeyCode::Char('c' | 'd'), true) => return Some("/quit".to_owned()),
            (KeyCode::Char('u'), true) => before.clear(),
            (KeyCode::Char(c), false) => before.push(c),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = before.pop(),
            (KeyCode::Delete, _) => _ = take_next(after),
            (KeyCode::Left, _) => before.pop().into_iter().for_each(|c| after.insert(0, c)),
            (KeyCode::Right, _) => before.extend(take_next(after)),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                after.insert_str(0, &std::mem::take(before))
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => {
                before.push_str(&std::mem::take(after))
            }
            _ => {}
        }
        None
    }
}
