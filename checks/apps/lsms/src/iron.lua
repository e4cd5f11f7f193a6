-- Body-centred cubic iron, started from v_fe2.0, a potential that comes with LSMS.
-- size.lua, which the check writes, sets the repeats of the two-atom cell, nscf and radius.
dofile("size.lua")

systemid = "fe2"
system_title = "Shakedown: bcc iron"
pot_in_type, pot_out_type = 1, -1
nspin, mtasa = 3, 0
xcFunctional = {0, 1}
iprint, default_iprint, print_node = -1, -1, 0
istop = "main"
makeTypesUnique = 1
energyContour = {npts = 31, grid = 2, ebot = -0.3, etop = 0.0, eitop = 0.825, eibot = 0.0025}
mixing = {{quantity = "potential", algorithm = "simple", mixing_parameter = 0.05}}
numberOfMixQuantities = #mixing

local edge = 5.42
bravais = {{edge, 0, 0}, {0, edge, 0}, {0, 0, edge}}
site = {}
for index, offset in ipairs({0, edge / 2}) do
  site[index] = {
    pos = {offset, offset, offset}, evec = {0, 0, 1}, pot_in_idx = 0,
    atom = "Fe", Z = 26, Zc = 10, Zs = 8, Zv = 8, rad = 2,
    lmax = 3, rLIZ = radius, rsteps = {89.5, 91.5, 93.2, 99.9},
  }
end
num_atoms = #site
