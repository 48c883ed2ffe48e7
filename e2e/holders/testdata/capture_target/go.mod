module capturetarget

go 1.22
