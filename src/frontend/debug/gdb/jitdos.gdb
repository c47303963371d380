# GDB's set-up for jitdos. Addresses are linear: the segment's base + offset.
set disassembly-flavor intel
display/i $pc

# Symbols come with the connection, and loading them ends every display.
define target hookpost-remote
  with confirm off -- undisplay
  follow-mode
  display/i $pc
end

# GDB takes all code to be of one size, so it is told when that changes.
set $shown_bits = 16
define follow-mode
  if $bits != $shown_bits
    set $shown_bits = $bits
    if $bits == 32
      set architecture i386
    else
      set architecture i8086
    end
  end
end
document follow-mode
Disassemble as 16-bit or as 32-bit code, whichever is running. This is done at every stop.
end
define hook-stop
  if $_thread != 0 && $_isvoid($_exitcode) && $_isvoid($_exitsignal)
    follow-mode
  end
end

define break-at
  break *($cs_base + $arg0)
end
document break-at
Stop at an offset in the current code segment, as in: break-at 0x10C
end

define over
  if $return
    tbreak *$return
    continue
  else
    stepi
  end
end
document over
Run one instruction, and all of it if it is a CALL, an INT or a LOOP.
end

define regs
  if $bits == 32
    printf "EAX=%08X EBX=%08X ECX=%08X EDX=%08X\n", $eax, $ebx, $ecx, $edx
    printf "ESI=%08X EDI=%08X EBP=%08X ESP=%08X\n", $esi, $edi, $ebp, $esp
    printf "DS=%04X ES=%04X SS=%04X CS=%04X EIP=%08X ", $ds, $es, $ss, $cs, $ip
  else
    printf "AX=%04X BX=%04X CX=%04X DX=%04X ", $eax & 0xFFFF, $ebx & 0xFFFF, $ecx & 0xFFFF, $edx & 0xFFFF
    printf "SI=%04X DI=%04X BP=%04X SP=%04X\n", $esi & 0xFFFF, $edi & 0xFFFF, $ebp & 0xFFFF, $esp & 0xFFFF
    printf "DS=%04X ES=%04X SS=%04X CS=%04X IP=%04X ", $ds, $es, $ss, $cs, $ip
  end
  output $eflags
  echo \n
end
document regs
Show the registers, at the size of the code that is running.
end

define stack
  if $bits == 32
    x/8xw $ss_base + $esp
  else
    x/8xh $ss_base + ($esp & 0xFFFF)
  end
end
document stack
Show the eight items at the top of the stack.
end

define callers
  monitor callers
end
document callers
List the calls that led here, in any mode. They are found by searching the stack, so a stale one may be among them.
end

define page
  eval "monitor page %u", (unsigned int) ($arg0)
end
document page
Walk the page tables for an address, as in: page $cr2
end

# GDB cannot tell a call in segmented code, so jitdos steps over it, and finds where it returns to.
define hook-finish
  eval "monitor return %u", $esp
end
define hook-next
  monitor calls over
end
define hook-nexti
  monitor calls over
end
define hook-step
  monitor calls into
end
define hook-stepi
  monitor calls into
end
define hook-continue
  monitor calls into
end
