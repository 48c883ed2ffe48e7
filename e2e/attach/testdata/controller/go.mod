module example.test/controller

go 1.26
