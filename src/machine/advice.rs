//! Names the option to try when a program gives up over the PC's hardware.
//!
//! Such a program says what it wants in its last words, so those are searched for the names of what can be changed.

use crate::screen::TextScreen;

/// So many of the last lines on the screen count as the program's last words.
const LAST_LINES: usize = 4;

/// The words that a complaint has, and what to try for it.
const REMEDIES: [(&[&str], &str); 6] = [
    (&["emm386", "ems", "expanded memory", "memory manager"], "if it needs EMS turned off, try --no-ems"),
    (&["ultrasound", "ultradir", "gravis"], "if it should not use the UltraSound, try --no-ultrasound"),
    (
        &["sound blaster", "soundblaster", "sound card"],
        "if it needs another Sound Blaster, try --blaster, --blaster-irq or --blaster-dma",
    ),
    (&["hercules", "monochrome"], "if it needs a Hercules card, try --video hercules"),
    (&["tandy"], "if it needs a Tandy 1000, try --video tandy"),
    (&["cga", "color graphics"], "if it needs a real CGA, try --video cga"),
];

/// The advice for a program that has failed and left this screen.
pub(super) fn for_failure(screen: &TextScreen) -> Option<String> {
    let text = screen.to_string().to_lowercase();
    let lines = text.lines().rev().filter(|line| !line.is_empty()).take(LAST_LINES);
    // The dot stays inside a word, so that a compiler's complaint about EMS.C is not taken for one.
    let is_in_word = |character: char| character.is_alphanumeric() || "._".contains(character);
    let words = lines.flat_map(|line| line.split(|character| !is_in_word(character)));
    let words: Vec<&str> = words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty()).collect();
    let said = format!(" {} ", words.join(" "));
    let (_, remedy) =
        REMEDIES.iter().find(|(names, _)| names.iter().any(|name| said.contains(&format!(" {name} "))))?;
    Some(format!("the program has failed: {remedy}"))
}
