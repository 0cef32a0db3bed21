@echo off
"%~dp0python\python.exe" -m pdrisk %*
exit /b %ERRORLEVEL%
