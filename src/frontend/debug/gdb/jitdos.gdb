# GDB's set-up for jitdos. Addresses are linear: segment * 16 + offset.
set disassembly-flavor intel
display/i $pc

# Symbols come with the connection, and loading them ends every display.
define target hookpost-remote
  with confirm off -- undisplay
  display/i $pc
end

define break-at
  break *($cs * 16 + $arg0)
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
  printf "AX=%04X BX=%04X CX=%04X DX=%04X ", $eax & 0xFFFF, $ebx & 0xFFFF, $ecx & 0xFFFF, $edx & 0xFFFF
  printf "SI=%04X DI=%04X BP=%04X SP=%04X\n", $esi & 0xFFFF, $edi & 0xFFFF, $ebp & 0xFFFF, $esp & 0xFFFF
  printf "DS=%04X ES=%04X SS=%04X CS=%04X IP=%04X ", $ds, $es, $ss, $cs, $ip
  output $eflags
  echo \n
end
document regs
Show the 16-bit registers.
end

define stack
  x/8xh $ss * 16 + ($esp & 0xFFFF)
end
document stack
Show the eight words at SS:SP.
end

# GDB cannot tell a call in segmented code, so jitdos steps over it.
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
