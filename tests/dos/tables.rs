//! DOS's tables in guest memory, as programs walk and edit them.

use jitdos::host::MemoryFiles;
use jitdos::jit::Reg::{Ax, Bx, Dx, Si};
use jitdos::jit::{Compilation, SegOff};
use jitdos::{DosOptions, Machine};

use crate::rig::{DATA, Dos};
use crate::support::{SEGMENT, config};

const FILE_ENTRY_SIZE: u16 = 0x3B;
const DIRECTORY_ENTRY_SIZE: u16 = 0x58;

impl Dos {
    pub fn far(&self, at: SegOff) -> SegOff {
        SegOff::new(self.word(at.plus(2)), self.word(at))
    }

    pub fn list_of_lists(&mut self) -> SegOff {
        self.al(0x5200, &[]);
        SegOff::new(self.pc.cpu().es(), self.pc.cpu().bx())
    }

    pub fn swap_area(&mut self) -> SegOff {
        self.call(0x5D06, &[]).unwrap();
        let area = SegOff::new(self.pc.cpu().ds(), self.pc.cpu().si());
        self.pc.cpu_mut().set_ds(SEGMENT);
        area
    }

    pub fn current_directory(&mut self) -> String {
        self.call(0x4700, &[(Dx, 0), (Si, DATA.offset)]).unwrap();
        self.string(DATA)
    }

    fn file_entry(&mut self, handle: u16) -> SegOff {
        let cpu = self.pc.int(0x2F, &[(Ax, 0x1220), (Bx, handle)]);
        let place = SegOff::new(cpu.es(), cpu.di());
        let index = self.pc.read(place, 1)[0];
        let cpu = self.pc.int(0x2F, &[(Ax, 0x1216), (Bx, index.into())]);
        SegOff::new(cpu.es(), cpu.di())
    }

    /// Each link of a chain, whose pointer to the next is at offset `next`.
    fn chain(&self, first: SegOff, next: u16) -> Vec<SegOff> {
        let links = std::iter::successors(Some(first), |link| Some(self.far(link.plus(next))));
        links.take_while(|link| link.offset != 0xFFFF).take(100).collect()
    }
}

#[test]
fn the_file_tables_have_room_for_every_file_and_start_with_the_console() {
    let mut dos = Dos::with_files(&[]);
    let list = dos.list_of_lists();
    let tables = dos.chain(dos.far(list.plus(4)), 0);
    assert_eq!(tables.iter().map(|table| dos.word(table.plus(4))).sum::<u16>(), 255);
    assert_eq!(tables[0], SegOff::new(list.segment, 0xCC));
    let name = |index| dos.pc.read(tables[0].plus(6 + index * FILE_ENTRY_SIZE + 0x20), 4).to_vec();
    assert_eq!([0, 1, 2, 3, 4].map(name).concat(), b"CON CON CON AUX PRN ");
}

#[test]
fn a_files_entry_follows_it_from_opening_to_closing() {
    let mut dos = Dos::with_files(&[("a.dat", b"12345")]);
    let handle = dos.open("a.dat", 0x42).unwrap();
    let entry = dos.file_entry(handle);
    // The users, the mode, the size, the position and the owner.
    let fields = |dos: &Dos| [0x00, 0x02, 0x11, 0x15, 0x31].map(|offset| dos.word(entry.plus(offset)));
    assert_eq!(dos.pc.read(entry.plus(0x20), 11), b"A       DAT");
    assert_eq!(fields(&dos), [1, 0x42, 5, 0, SEGMENT]);
    dos.read(handle, 3);
    dos.write(handle, b"abcd").unwrap();
    let twin = dos.call(0x4500, &[(Bx, handle)]).unwrap();
    assert_eq!(fields(&dos), [2, 0x42, 7, 7, SEGMENT]);
    dos.close(handle);
    dos.close(twin);
    assert_eq!(dos.word(entry), 0);
}

#[test]
fn a_position_that_is_edited_in_the_table_counts_even_after_a_state() {
    let mut dos = Dos::with_files(&[("a.dat", b"12345")]);
    let handle = dos.open("a.dat", 0).unwrap();
    let entry = dos.file_entry(handle);
    dos.pc.write(entry.plus(0x15), &[3]);
    let state = dos.pc.machine.save_state().unwrap();
    dos.pc.machine.load_state(&state).unwrap();
    assert_eq!(dos.read(handle, 9), b"45");
}

#[test]
fn the_current_directory_and_drive_can_be_read_and_edited_in_memory() {
    let mut dos = Dos::with_files(&[("one/a", b""), ("two/b", b"")]);
    let (list, drive) = (dos.list_of_lists(), dos.swap_area().plus(0x16));
    let entry = dos.far(list.plus(0x16)).plus(2 * DIRECTORY_ENTRY_SIZE);
    assert!(entry.segment < SEGMENT, "Windows 3.0 needs the table low in memory");
    dos.with_name(0x3B00, "one", 0).unwrap();
    assert_eq!((dos.string(entry), dos.word(entry.plus(0x43))), ("C:\\ONE".into(), 0x4000));
    assert_eq!(dos.word(entry.plus(DIRECTORY_ENTRY_SIZE + 0x43)), 0, "there is no drive D:");
    dos.pc.write(entry, b"C:\\TWO\0");
    assert_eq!(dos.current_directory(), "TWO");
    dos.pc.write(entry, b"C:\\..\\..\0");
    assert_eq!(dos.current_directory(), "TWO");

    assert_eq!(dos.pc.read(drive, 1), [2]);
    dos.pc.write(drive, &[25]);
    assert_eq!(dos.al(0x1900, &[]), 25);
    dos.pc.write(drive, &[0xFF]);
    assert_eq!(dos.al(0x1900, &[]), 25);
}

#[test]
fn a_state_leaves_an_edited_directory_alone_unless_the_drives_are_others() {
    let mut dos = Dos::with_files(&[]);
    let list = dos.list_of_lists();
    let entry = dos.far(list.plus(0x16)).plus(2 * DIRECTORY_ENTRY_SIZE);
    dos.pc.write(entry, b"C:\\ABSENT\0");
    let state = dos.pc.machine.save_state().unwrap();
    dos.pc.machine.load_state(&state).unwrap();
    assert_eq!((dos.current_directory(), dos.string(entry)), ("".into(), "C:\\ABSENT".into()));

    let mut options = DosOptions::default();
    options.drives.insert('C', dos.drive.clone());
    options.drives.insert('D', MemoryFiles::default());
    dos.pc.machine = Machine::with_host(config(Compilation::Never), options, Box::new(dos.console.clone()));
    dos.pc.machine.load_state(&state).unwrap();
    assert_eq!((dos.current_directory(), dos.string(entry)), ("".into(), "C:\\".into()));
    assert_eq!(dos.word(entry.plus(DIRECTORY_ENTRY_SIZE + 0x43)), 0x4000, "there is a drive D: now");
}

#[test]
fn each_drive_has_a_parameter_block_and_each_device_a_header() {
    let mut dos = Dos::with_files(&[]);
    let list = dos.list_of_lists();
    let blocks = dos.chain(dos.far(list), 0x19);
    assert_eq!(blocks.iter().map(|&block| dos.pc.read(block, 1)[0]).collect::<Vec<_>>(), [2, 25]);
    assert_eq!(dos.al(0x3200, &[(Dx, 3)]), 0);
    assert_eq!(SegOff::new(dos.pc.cpu().ds(), dos.pc.cpu().bx()), blocks[0]);
    assert_eq!(dos.al(0x3200, &[(Dx, 4)]), 0xFF);

    let devices = dos.chain(list.plus(0x22), 0).into_iter().filter(|header| dos.word(header.plus(4)) >= 0x8000);
    let names: Vec<_> = devices.map(|header| dos.pc.read(header.plus(0x0A), 8).trim_ascii()).collect();
    assert_eq!(names.join(&b' '), b"NUL EMMXXXX0 CON CLOCK$ AUX PRN COM1 LPT1 LPT2 LPT3 COM2 COM3 COM4");
}

#[test]
fn a_request_for_a_redirector_fails() {
    let mut dos = Dos::with_files(&[]);
    assert_eq!(dos.pc.int(0x2F, &[(Ax, 0x1180)]).ax(), 1);
    assert!(dos.pc.carry());
}
