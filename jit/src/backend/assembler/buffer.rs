//! Host code as it is written, and jumps to places that are not known yet. Each host adds its encodings.

/// By its number in an encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Default)]
pub struct Assembler {
    pub code: Vec<u8>,
    /// Where each label is.
    labels: Vec<u32>,
    /// The end of each jump whose displacement is still to be filled in.
    references: Vec<(u32, Label)>,
}

impl Assembler {
    pub fn position(&self) -> u32 {
        self.code.len() as u32
    }

    pub fn clear(&mut self) {
        self.code.clear();
        self.labels.clear();
        self.references.clear();
    }

    /// Takes back what has been written from this position on. No label may have been placed there.
    pub fn rewind(&mut self, position: u32) {
        self.code.truncate(position as usize);
        self.references.truncate(self.references.partition_point(|&(end, _)| end <= position));
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.position();
    }

    /// Notes where the jump that has just been written leads.
    pub fn refer(&mut self, label: Label) {
        self.references.push((self.position(), label));
    }

    /// Takes out all that has been written, so that it can be pasted in another order. No label may have been placed.
    #[cfg(target_arch = "x86_64")]
    pub fn cut(&mut self) -> Self {
        Self {
            code: std::mem::take(&mut self.code),
            references: std::mem::take(&mut self.references),
            labels: Vec::new(),
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn paste(&mut self, cut: &Self, part: std::ops::Range<u32>) {
        let (shift, first) = (self.position(), cut.references.partition_point(|&(end, _)| end <= part.start));
        let references = cut.references[first..].iter().take_while(|&&(end, _)| end <= part.end);
        self.references.extend(references.map(|&(end, label)| (end - part.start + shift, label)));
        self.bytes(&cut.code[part.start as usize..part.end as usize]);
    }

    /// Has `patch` make the last four bytes of each jump from what they are, and from the distance after its end.
    pub fn resolve(&mut self, patch: impl Fn(u32, i32) -> u32) -> &[u8] {
        for (end, label) in self.references.drain(..) {
            let distance = self.labels[label.0 as usize].wrapping_sub(end) as i32;
            if let Some(bytes) = self.code[..end as usize].last_chunk_mut() {
                *bytes = patch(u32::from_le_bytes(*bytes), distance).to_le_bytes();
            }
        }
        &self.code
    }
}
