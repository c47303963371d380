//! Reverberation and chorus, in integers, so that their echoes die away to nothing and take little room in a state.

/// The delays, in frames: four that feed each other as the walls of a room do, two that blur the way in, and the chorus's.
const LENGTHS: [usize; 7] = [1559, 1907, 2311, 2687, 241, 557, 256];
const BLURS: [usize; 2] = [4, 5];
const CHORUS: usize = 6;
/// What a wall keeps of an echo, in 256ths, with the half that mixing four calls for.
const REFLECTION: i32 = 110;
/// The chorus's delay swings once in this many frames, between these lengths in 256ths of a frame.
const SWING_PERIOD: u32 = 120_000;
const SHORTEST_DELAY: u32 = 8 << 8;
const SWING: u32 = 180 << 8;

pub(super) struct Effects {
    /// Each is a ring, whose oldest frame is at its cursor.
    lines: [Vec<i16>; 7],
    cursors: [usize; 7],
    /// The walls' last echoes, with the treble taken off.
    dulled: [i16; 4],
    swing: u32,
}

jitdos_jit::record! {
    Effects { lines, cursors, dulled, swing }
    check |it, _| it.swing < SWING_PERIOD
        && (0..LENGTHS.len()).all(|line| it.lines[line].len() == LENGTHS[line] && it.cursors[line] < LENGTHS[line])
}

fn clipped(sample: i32) -> i16 {
    sample.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

impl Effects {
    pub(super) fn new() -> Self {
        Self { lines: LENGTHS.map(|length| vec![0; length]), cursors: [0; 7], dulled: [0; 4], swing: 0 }
    }

    /// The next frame of both, given what is sent to each.
    pub(super) fn next(&mut self, reverb: i16, chorus: i16) -> [i32; 2] {
        let room = self.reverberate(reverb.into());
        let doubled = self.double(chorus);
        [room[0] + doubled[0], room[1] + doubled[1]]
    }

    fn oldest(&self, line: usize) -> i32 {
        self.lines[line][self.cursors[line]].into()
    }

    fn push(&mut self, line: usize, sample: i32) {
        self.lines[line][self.cursors[line]] = clipped(sample);
        self.cursors[line] = (self.cursors[line] + 1) % LENGTHS[line];
    }

    fn reverberate(&mut self, mut sent: i32) -> [i32; 2] {
        for line in BLURS {
            let echo = self.oldest(line);
            let inner = sent + self.oldest(line) / 2;
            self.push(line, inner);
            sent = echo - inner / 2;
        }
        self.dulled = std::array::from_fn(|line| ((3 * self.oldest(line) + i32::from(self.dulled[line])) / 4) as i16);
        let [a, b, c, d] = self.dulled.map(i32::from);
        for (line, echo) in [a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d].into_iter().enumerate() {
            self.push(line, sent / 2 + echo * REFLECTION / 256);
        }
        [(a + c) / 2, (b - d) / 2]
    }

    fn double(&mut self, sent: i16) -> [i32; 2] {
        self.push(CHORUS, sent.into());
        self.swing = (self.swing + 1) % SWING_PERIOD;
        [0, SWING_PERIOD / 4].map(|lead| {
            let place = (self.swing + lead) % SWING_PERIOD;
            let delay = SHORTEST_DELAY + place.min(SWING_PERIOD - place) * SWING / (SWING_PERIOD / 2);
            let back =
                |frames: usize| self.lines[CHORUS][(self.cursors[CHORUS] + LENGTHS[CHORUS] - frames) % LENGTHS[CHORUS]];
            let [near, far] = [0, 1].map(|more| i32::from(back(delay as usize / 256 + more)));
            near + (far - near) * (delay % 256) as i32 / 256
        })
    }
}
